from typing import Any

from django.db.backends.postgresql import base
from psycopg import OperationalError
from psycopg_pool import ConnectionPool

from evalsite.services import SERVER_TIMEOUTS


class DatabaseWrapper(base.DatabaseWrapper):
    def get_new_connection(self, conn_params: dict[str, Any]) -> Any:
        """Skip the pool's dead connections at once.

        With CONN_HEALTH_CHECKS the pool would pause after each, twice as long every time. A restart kills
        them all, so raters would wait 15 s and every worker would seem dead.
        """
        while True:
            connection = super().get_new_connection(conn_params)
            try:
                ConnectionPool.check_connection(connection)
            except OperationalError:
                if not self.pool:
                    raise
                self.pool.putconn(connection)
            else:
                return connection

    def _configure_connection(self, connection: Any) -> bool:
        super()._configure_connection(connection)  # type: ignore[misc]
        self.set_timeouts(connection)
        return True  # there may be something to commit

    @staticmethod
    def set_timeouts(connection: Any) -> None:
        """PgBouncer refuses these as start-up parameters. Behind it, its own settings take their place."""
        if not _is_behind_a_pooler(connection):
            connection.execute("; ".join(f"SET {name} = {value}" for name, value in SERVER_TIMEOUTS.items()))

    def chunked_cursor(self) -> Any:
        """A pooler may give each transaction another session, so no cursor can outlive one."""
        self.ensure_connection()
        if not self.in_atomic_block and _is_behind_a_pooler(self.connection):
            return self.cursor()
        return super().chunked_cursor()


def _is_behind_a_pooler(connection: Any) -> bool:
    """A pooler greets its clients with a process id of its own making."""
    return bool(connection.execute("SELECT pg_backend_pid()").fetchone()[0] != connection.info.backend_pid)
