from evalsite.jobs.attempt import Attempt


def open_study(attempt: Attempt) -> None:
    pass
