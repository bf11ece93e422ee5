"""All the checks, in order."""

from collections.abc import Iterator

from annotation.operations.doctor import host, services, workers
from annotation.operations.doctor.findings import Finding
from annotation.schema import database_errors_explained, site_id
from botrunner.errors import InputError


def examine(try_bots: bool) -> Iterator[Finding]:
    yield host.check_home()
    yield host.check_gpu()
    yield services.check_broker()
    try:
        with database_errors_explained():
            yield services.check_database()
            yield from services.check_clock()
            yield from workers.check_task_types()
            yield from workers.check_workers()
            if try_bots:
                yield from workers.check_bots()
            site = site_id()
    except InputError as error:
        yield Finding.failed("database", " ".join(str(error).split()))
        site = None
    yield services.check_address(site)
