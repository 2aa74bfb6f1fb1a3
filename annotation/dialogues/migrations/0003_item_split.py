from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("dialogues", "0002_shared_with_studies")]

    operations = [migrations.AddField("item", "split", models.CharField(default="", max_length=5))]
