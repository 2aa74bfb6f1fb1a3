"""The Celery app. A message only wakes a worker; the job's row is the truth."""

import os
import ssl

from celery import Celery
from django.conf import settings
from kombu import Queue
from kombu.transport.sqlalchemy import Transport

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "evalsite.settings")

# The embedded broker would otherwise look for messages only once a second. As a transport option,
# this would be passed on to SQLAlchemy, which rejects it. tests/jobs/test_libraries.py checks both.
Transport.polling_interval = 0.1

app = Celery("evalsite", include=["evalsite.jobs.tasks"], fixups=[])
app.conf.update(
    broker_url=settings.BROKER_URL,
    broker_connection_retry_on_startup=True,
    broker_connection_max_retries=None,
    task_queues=[Queue("cpu"), Queue("gpu"), Queue("served")],
    task_default_queue="cpu",
    task_ignore_result=True,
    # The sweeper sends again, so a page never waits for a broker that is down.
    task_publish_retry=False,
    # Redis delivers an unacknowledged message again after an hour, and a busy worker may hold one
    # that it has fetched ahead. Neither matters: a message names no job, and the claim decides.
    task_acks_late=False,
    worker_prefetch_multiplier=1,
    # The work is done in a child process, so a worker needs no pool of its own.
    worker_pool="solo",
    worker_enable_remote_control=False,
    worker_hijack_root_logger=False,
    # A job goes on without the broker: its lease is in the database.
    worker_cancel_long_running_tasks_on_connection_loss=False,
)
if settings.BROKER_URL.startswith(("redis:", "rediss:")):
    app.conf.broker_transport_options = {
        # A worker drops a connection on which Redis has been silent for this many seconds.
        "health_check_interval": 10,
        # Without these, a page that starts a job would hang while Redis does.
        "max_retries": 0,
        "socket_connect_timeout": 3,
        "socket_timeout": 3,
    }
if settings.BROKER_URL.startswith("rediss:"):
    app.conf.broker_use_ssl = {"ssl_cert_reqs": ssl.CERT_REQUIRED}  # kombu would trust any
