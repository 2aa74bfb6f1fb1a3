from django.apps import AppConfig
from django.db.backends.signals import connection_created

from evalsite.jobs.hosts import notice_lost_hosts


class JobsConfig(AppConfig):
    name = "evalsite.jobs"

    def ready(self) -> None:
        connection_created.connect(notice_lost_hosts)
