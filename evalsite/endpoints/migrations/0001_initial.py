from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = []

    operations = [
        migrations.CreateModel(
            name="Endpoint",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.CharField(max_length=100, unique=True)),
                ("address", models.CharField(max_length=500)),
                ("model", models.CharField(max_length=200)),
                ("key", models.TextField(default="")),
                ("concurrency", models.PositiveSmallIntegerField(default=4)),
            ],
            options={
                "ordering": ["name"],
            },
        ),
    ]
