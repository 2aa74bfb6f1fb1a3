import django.db.models.deletion
from django.db import migrations, models

import evalsite.projects.models


class Migration(migrations.Migration):
    initial = True

    dependencies = []

    operations = [
        migrations.CreateModel(
            name="Annotator",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("number", models.PositiveIntegerField()),
                ("name", models.CharField(max_length=200)),
                ("from_crowd", models.BooleanField(default=False)),
                (
                    "token",
                    models.CharField(
                        blank=True,
                        default=evalsite.projects.models.new_token,
                        max_length=64,
                        null=True,
                        unique=True,
                    ),
                ),
                ("excluded", models.BooleanField(default=False)),
                ("lessons", models.PositiveIntegerField(default=0)),
                ("mistakes", models.PositiveIntegerField(default=0)),
                ("handed", models.PositiveIntegerField(default=0)),
                ("done", models.PositiveIntegerField(default=0)),
                ("resume_at", models.PositiveIntegerField(default=0)),
                ("created_at", models.DateTimeField(auto_now_add=True)),
            ],
            options={
                "ordering": ["number"],
            },
        ),
        migrations.CreateModel(
            name="Exercise",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("position", models.PositiveIntegerField(null=True)),
                ("text", models.TextField()),
                ("expected", models.JSONField()),
                ("explanation", models.TextField(default="")),
            ],
            options={
                "ordering": ["pk"],
            },
        ),
        migrations.CreateModel(
            name="Item",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("number", models.PositiveIntegerField()),
                ("position", models.PositiveIntegerField()),
                ("free", models.IntegerField()),
                ("skips", models.PositiveIntegerField()),
                ("example_id", models.TextField()),
                ("dialogue_id", models.TextField()),
                ("credits", models.TextField()),
                ("content", models.TextField()),
            ],
        ),
        migrations.CreateModel(
            name="Look",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("items", models.PositiveIntegerField()),
                ("verdicts", models.TextField()),
            ],
            options={
                "ordering": ["items"],
            },
        ),
        migrations.CreateModel(
            name="Rating",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("response", models.SmallIntegerField()),
                ("answers", models.TextField()),
                ("comment", models.TextField()),
                ("seconds", models.FloatField()),
                ("after_close", models.BooleanField()),
            ],
        ),
        migrations.CreateModel(
            name="Study",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.CharField(max_length=100)),
                ("instructions", models.TextField(default="")),
                ("stored_design", models.TextField(default="{}")),
                ("stored_options", models.TextField(default="{}")),
                ("stored_course", models.TextField(default="{}")),
                ("closed", models.BooleanField(default=False)),
                (
                    "crowd_token",
                    models.CharField(blank=True, max_length=64, null=True, unique=True),
                ),
                ("version", models.BigIntegerField(default=0)),
                ("created_at", models.DateTimeField(auto_now_add=True)),
            ],
            options={
                "ordering": ["pk"],
            },
        ),
        migrations.CreateModel(
            name="System",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("number", models.PositiveIntegerField()),
            ],
            options={
                "ordering": ["number"],
            },
        ),
        migrations.CreateModel(
            name="Task",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("number", models.PositiveIntegerField()),
                ("plan", models.TextField()),
                (
                    "state",
                    models.CharField(
                        choices=[
                            ("held", "Held"),
                            ("done", "Done"),
                            ("skipped", "Skipped"),
                            ("lapsed", "Lapsed"),
                        ],
                        max_length=8,
                    ),
                ),
                ("active_at", models.FloatField()),
                ("skip_reason", models.TextField(default="")),
                ("check_passed", models.BooleanField(null=True)),
            ],
        ),
        migrations.CreateModel(
            name="ImportedRating",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("system", models.PositiveIntegerField()),
                ("response_id", models.TextField()),
                ("answers", models.TextField()),
                (
                    "annotator",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="annotation.annotator",
                    ),
                ),
                (
                    "item",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="annotation.item",
                    ),
                ),
            ],
        ),
    ]
