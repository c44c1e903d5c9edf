"""Uses a new server as a program would. libpq's PG* variables say how to reach it."""

import threading
import unittest
from datetime import date, datetime, time, timedelta, timezone
from decimal import Decimal
from uuid import UUID

import psycopg
from psycopg import errors
from psycopg.types.json import Json, Jsonb

ENDLESS = "SELECT sum(hash(range)) FROM range(1000000000000000)"

# Each column type, the Postgres type that stands for it, and a value.
COLUMNS: list[tuple[str, str, object]] = [
    ("BOOLEAN", "bool", True),
    ("TINYINT", "int2", -128),
    ("SMALLINT", "int2", -32768),
    ("INTEGER", "int4", 2**31 - 1),
    ("BIGINT", "int8", -(2**63)),
    ("HUGEINT", "numeric", Decimal(2**127 - 1)),
    ("UTINYINT", "int2", 255),
    ("USMALLINT", "int4", 65535),
    ("UINTEGER", "int8", 2**32 - 1),
    ("UBIGINT", "numeric", Decimal(2**64 - 1)),
    ("FLOAT", "float4", 0.25),
    ("DOUBLE", "float8", 1e-300),
    ("DOUBLE", "float8", float("-inf")),
    ("DECIMAL(38,10)", "numeric", Decimal("-1234567890123456789012345678.0000000001")),
    ("TEXT", "text", "it's \\ \"é\"\t$1 %s,\n"),
    ("BLOB", "bytea", b"\x00\\\xff"),
    ("UUID", "uuid", UUID(int=2**127 + 1)),
    ("DATE", "date", date(1, 1, 1)),
    ("TIME", "time", time(23, 59, 59, 999999)),
    ("TIMESTAMP", "timestamp", datetime(1969, 12, 31, 23, 59, 59, 1)),
    ("TIMESTAMPTZ", "timestamptz", datetime(2026, 7, 1, 12, tzinfo=timezone(timedelta(hours=5, minutes=30)))),
    ("JSON", "json", {"a": [1, None, "x"]}),
    ("TEXT[]", "text[]", ["", "NULL", None, 'a,"b"\\']),
    ("BIGINT[]", "int8[]", []),
    ("DECIMAL(4,2)[]", "numeric[]", [Decimal("1.50"), None]),
    ("DATE[]", "date[]", [date(2026, 1, 2)]),
]
VALUES = tuple(value for _, _, value in COLUMNS)
SENT = tuple(Json(value) if isinstance(value, dict) else value for value in VALUES)
NULLS = (None,) * len(COLUMNS)


class Psycopg(unittest.TestCase):
    maxDiff = None

    def connect(self, autocommit: bool = True, **options: str) -> psycopg.Connection:
        conn = psycopg.connect(user="any one", dbname="any thing", autocommit=autocommit, **options)
        self.addCleanup(conn.close)
        return conn

    def setUp(self) -> None:
        self.db = self.connect()
        self.db.execute("DROP STREAM IF EXISTS events CASCADE; CREATE STREAM events (n BIGINT NOT NULL, note TEXT)")

    def rows(self, sql: str, *params: object) -> list[tuple]:
        return self.db.execute(sql, params or None).fetchall()

    def create_typed(self) -> None:
        columns = ", ".join(f"c{i} {kind}" for i, (kind, _, _) in enumerate(COLUMNS))
        self.db.execute(f"DROP STREAM IF EXISTS typed; CREATE STREAM typed ({columns})")

    def test_every_type_as_a_parameter_and_a_result(self) -> None:
        for mark, binary in ("%t", False), ("%b", True):
            self.create_typed()
            self.db.cursor().executemany(f"INSERT INTO typed VALUES ({', '.join([mark] * len(COLUMNS))})", [SENT, NULLS])
            cursor = self.db.execute("FROM typed ORDER BY _id", binary=binary)
            self.assertEqual(cursor.fetchall(), [VALUES, NULLS])
            self.assertEqual([c.type_code for c in cursor.description], [self.db.adapters.types.get_oid(name) for _, name, _ in COLUMNS])
            for i, value in enumerate(SENT):
                if not isinstance(value, Json):  # which is compared as text, spaces and all
                    self.assertEqual(self.rows(f"SELECT count(*) FROM typed WHERE c{i} = {mark}", value), [(1,)], COLUMNS[i])

    def test_values_of_queries(self) -> None:
        span = timedelta(days=-3, microseconds=5)
        for binary in False, True:
            sql = "SELECT %s, %s, %s::JSON, sum(range), {'a': [1]}, 2 = ANY(%s) FROM range(%s)"
            row = self.db.execute(sql, [span, 10**30, Jsonb([1]), [1, 2], 4], binary=binary).fetchone()
            self.assertEqual(row, (span, Decimal(10**30), [1], Decimal(6), {"a": [1]}, True))

    def test_parameters_that_the_client_writes_into_the_text(self) -> None:
        # So do psycopg2, and Django with this driver.
        self.create_typed()
        psycopg.ClientCursor(self.db).execute(f"INSERT INTO typed VALUES ({', '.join(['%s'] * len(COLUMNS))})", SENT)
        self.assertEqual(self.rows("FROM typed"), [VALUES])

    def test_every_type_through_copy(self) -> None:
        names = [name for _, name, _ in COLUMNS]
        for form in "text", "binary":
            self.create_typed()
            with self.db.cursor().copy(f"COPY typed FROM STDIN (FORMAT {form})") as copy:
                copy.set_types(names)
                copy.write_row(SENT)
                copy.write_row(NULLS)
            with self.db.cursor().copy(f"COPY (FROM typed ORDER BY _id) TO STDOUT (FORMAT {form})") as copy:
                copy.set_types(names)
                self.assertEqual(list(copy.rows()), [VALUES, NULLS])
        with self.db.cursor().copy("COPY typed TO STDOUT CSV HEADER") as copy:
            data = b"".join(copy)
        with self.db.cursor().copy("COPY typed FROM STDIN CSV HEADER") as copy:
            copy.write(data)
        self.assertEqual(self.rows("FROM typed ORDER BY _id"), [VALUES, NULLS] * 2)

    def test_a_copy_that_is_given_up_stores_nothing(self) -> None:
        # Releases differ in whether they raise the program's error or the server's.
        with self.assertRaises((KeyError, errors.QueryCanceled)), self.db.cursor().copy("COPY events FROM STDIN") as copy:
            copy.write("1\ta\n" * 100_000)
            raise KeyError
        self.assertEqual(self.rows("FROM events"), [])

    def test_prepared_statements_in_a_pipeline(self) -> None:
        cursor = self.db.cursor()
        cursor.executemany("INSERT INTO events VALUES (%s, %s)", [(10**n, None if n % 2 else "x") for n in range(18)])
        self.assertEqual(cursor.rowcount, 18)
        for n in range(8):  # it prepares a statement at the sixth use
            self.assertEqual(self.rows("SELECT count(*) FROM events WHERE n < %s", 10**n), [(n,)])
        with self.assertRaises(errors.UndefinedTable), self.db.pipeline():
            self.db.execute("FROM nowhere")
            self.db.execute("DELETE FROM events")
        self.assertEqual(self.db.execute("DELETE FROM events WHERE note = %s", ["x"]).rowcount, 9)

    def test_errors_have_their_classes(self) -> None:
        self.db.execute("CREATE TABLE keyed (k INT PRIMARY KEY); INSERT INTO keyed VALUES (1), (2)")
        for sql, error in {
            "SELEC 1": errors.SyntaxError,
            "FROM nowhere": errors.UndefinedTable,
            "SELECT nothing FROM events": errors.UndefinedColumn,
            "INSERT INTO events (nothing) VALUES (1)": errors.UndefinedColumn,
            "SELECT no_such_function(1)": errors.UndefinedFunction,
            "CREATE STREAM events (n INT)": errors.DuplicateTable,
            "INSERT INTO events VALUES ('x', '')": errors.InvalidTextRepresentation,
            "INSERT INTO events VALUES (NULL, '')": errors.NotNullViolation,
            "UPDATE keyed SET k = 1": errors.UniqueViolation,
            "SELECT error('stop')": errors.DataException,
        }.items():
            with self.subTest(sql), self.assertRaises(error):
                self.db.execute(sql)

    def test_transactions(self) -> None:
        conn = self.connect(autocommit=False)
        conn.execute("INSERT INTO events VALUES (1, '')")
        conn.commit()
        with self.assertRaises(errors.UndefinedTable):
            conn.execute("FROM nowhere")
        conn.rollback()
        with conn.transaction(), conn.transaction():
            conn.execute("INSERT INTO events VALUES (2, '')")
        conn.execute("INSERT INTO events VALUES (3, '')")
        with self.assertRaisesRegex(errors.FeatureNotSupported, "REVERT") as caught:
            conn.rollback()
        conn.execute(caught.exception.diag.message_hint.removeprefix("undo the write with "))
        conn.commit()
        self.assertEqual(self.rows("SELECT n FROM events ORDER BY n"), [(1,), (2,)])

    def test_named_cursors_read_the_start_of_an_endless_result(self) -> None:
        for binary in False, True:
            with self.db.transaction(), self.db.cursor("numbers", binary=binary) as cursor:
                cursor.execute("SELECT range AS n FROM range(1000000000000000) WHERE range >= %s", [5])
                self.assertEqual(cursor.description[0].name, "n")
                self.assertEqual(cursor.fetchmany(2), [(5,), (6,)])
                cursor.scroll(100_000)
                self.assertEqual(cursor.fetchone(), (100_007,))

    def test_cancel(self) -> None:
        done = threading.Event()

        def cancel() -> None:  # repeatedly, since a request that comes before the statement does nothing
            while not done.wait(0.05):
                self.db.cancel()

        canceller = threading.Thread(target=cancel)
        canceller.start()
        with self.assertRaises(errors.QueryCanceled):
            try:
                self.db.execute(ENDLESS)
            finally:
                done.set()
                canceller.join()
        self.assertEqual(self.rows("SELECT 1"), [(1,)])

    def test_subscribe(self) -> None:
        subscribe = "SUBSCRIBE SELECT count(*) AS n FROM events"
        fetching, copying, streaming = self.connect(), self.connect(), self.connect()
        fetching.execute(f"DECLARE changes CURSOR FOR {subscribe}")
        stream = streaming.cursor().stream(subscribe)
        with self.assertRaises(errors.QueryCanceled), copying.cursor().copy(f"COPY ({subscribe}) TO STDOUT") as copy:
            copy.set_types(["int8", "int4", "int8"])
            for n in range(8):
                want = [(-1, n - 1), (1, n)] if n else [(1, 0)]
                fetched = fetching.execute("FETCH ALL changes").fetchall()
                self.assertEqual([row[1:] for row in fetched], want)
                self.assertEqual([copy.read_row() for _ in want], fetched)
                self.assertEqual([next(stream) for _ in want], fetched)
                if n < 7:
                    self.db.execute("INSERT INTO events VALUES (1, '')")
            copying.cancel()
            copy.read_row()
        stream.close()
        self.assertEqual(fetching.execute("FETCH changes WITH (timeout = '10ms')").fetchall(), [])

    def test_tokens_and_tls(self) -> None:
        with self.assertRaisesRegex(psycopg.OperationalError, "token"):
            self.connect(password="wrong")
        with self.assertRaisesRegex(psycopg.OperationalError, "sslmode=require"):
            self.connect(sslmode="disable")
        reader = self.connect(password=self.rows("CREATE TOKEN reader WITH (role = 'read')")[0][0])
        with self.assertRaises(errors.InsufficientPrivilege):
            reader.execute("INSERT INTO events VALUES (%s, '')", [1])
        stream = reader.cursor().stream("SUBSCRIBE SELECT count(*) AS n FROM events")
        self.assertEqual(next(stream)[1:], (1, 0))
        self.db.execute("DROP TOKEN reader")
        with self.assertRaisesRegex(psycopg.OperationalError, "dropped"):
            next(stream)


unittest.main()
