"""A served model's answers, stored one by one as they arrive, until the run has them all."""

import threading

import msgspec
from django.db import DEFAULT_DB_ALIAS, connections

from evalsite.corpus.model import Response
from evalsite.runs.models import CachedResponse, Run, read_usage


class DatabaseCache:
    """Not fenced by the attempt: an answer is paid for, whichever attempt asked."""

    def __init__(self, run: Run) -> None:
        self.run = run
        self.answers = {
            kept.request: Response(
                kept.answer, cut_off=kept.cut_off, usage=read_usage(kept.stored_usage)
            )
            for kept in run.cached_responses.all()
        }
        self._lock = threading.Lock()
        self._connection = connections[DEFAULT_DB_ALIAS]

    def get(self, request: str) -> Response | None:
        return self.answers.get(request)

    def put(self, request: str, answer: Response) -> None:
        self.answers[request] = answer
        # The job's own thread waits for the requests, so their threads can take turns with its
        # connection. Opening one for each answer would take longer than the request does.
        with self._lock:
            connections[DEFAULT_DB_ALIAS] = self._connection
            self._connection.inc_thread_sharing()
            try:
                CachedResponse.objects.create(
                    run=self.run,
                    request=request,
                    answer=answer.text,
                    cut_off=answer.cut_off,
                    stored_usage=msgspec.json.encode(answer.usage).decode(),
                )
            finally:
                self._connection.dec_thread_sharing()
