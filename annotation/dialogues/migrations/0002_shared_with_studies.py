import json
from typing import Any

from django.db import migrations, models


def move_crowd_terms(apps: Any, schema_editor: Any) -> None:
    database = schema_editor.connection.alias  # A restore migrates a copy, not the site's own.
    studies = apps.get_model("dialogues", "DialogueStudy").objects.using(database)
    for pk, quota, code in list(studies.values_list("pk", "crowd_quota", "completion_code")):
        terms = {"crowd_quota": quota, "completion_code": code}
        studies.filter(pk=pk).update(stored_options=json.dumps(terms))


class Migration(migrations.Migration):
    dependencies = [("dialogues", "0001_initial")]

    operations = [
        migrations.AddField("dialoguestudy", "stored_options", models.TextField(default="{}")),
        migrations.RunPython(move_crowd_terms),
        migrations.RemoveField("dialoguestudy", "crowd_quota"),
        migrations.RemoveField("dialoguestudy", "completion_code"),
        migrations.AlterField("dialoguestudy", "stored_design", models.TextField(default="{}")),
        migrations.RemoveConstraint("dialoguestudy", "one_dialogue_study_name"),
        migrations.AddConstraint(
            "dialoguestudy",
            models.UniqueConstraint(
                condition=models.Q(deleted=False),
                fields=("project", "name"),
                name="one_dialoguestudy_name",
            ),
        ),
        migrations.AddField(
            "person", "consent", models.CharField(blank=True, default="", max_length=16)
        ),
        migrations.AddField(
            "person",
            "withdrawn_link",
            models.CharField(blank=True, db_index=True, default="", max_length=64),
        ),
        migrations.AlterField(
            "person", "browser", models.CharField(blank=True, default="", max_length=64)
        ),
        migrations.AlterField(
            "person",
            "study",
            models.ForeignKey("dialogues.dialoguestudy", models.CASCADE, related_name="annotators"),
        ),
    ]
