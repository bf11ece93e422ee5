from typing import Any

from django.db.backends.postgresql import base
from psycopg import OperationalError
from psycopg_pool import ConnectionPool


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
