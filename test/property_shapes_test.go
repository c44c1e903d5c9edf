package test

import "fmt"

// shape is a view to draw. Unless it says otherwise it must be incremental, or the test would only compare a query with itself.
type shape struct {
	query string
	// plain is the same in SQL that DuckDB knows, where that differs.
	plain string
	// inner defines the view that the query calls below.
	inner string
	// failing is the rows that must be listed as its rejects.
	failing                 string
	isPlain, innerIsPlain   bool
	recomputed, joinsInFold bool
	// skipsOldRows says that its WHERE may rule out all that has expired.
	skipsOldRows bool
}

// windowed makes a shape from a query that has %s for its windows.
func windowed(query, windows, plainWindows string) *shape {
	return &shape{query: fmt.Sprintf(query, windows), plain: fmt.Sprintf(query, plainWindows)}
}

func (s *shape) joiningInFold() *shape {
	s.joinsInFold = true
	return s
}

// plainHop joins rows to every window that holds them, in a zone's wall-clock time. A row with no time is in one window of NULLs.
func plainHop(rows, slide, size, zone string) string {
	return fmt.Sprintf(`(FROM %s LEFT JOIN (
		SELECT timezone('%[4]s', w) AS window_start, timezone('%[4]s', w + INTERVAL '%[3]s') AS window_end
		FROM range(TIMESTAMP '2026-10-29', TIMESTAMP '2026-11-03', INTERVAL '%[2]s') starts(w)
	) ON ts >= window_start AND ts < window_end)`, rows, slide, size, zone)
}

func plainTumble(rows, size, zone string) string { return plainHop(rows, size, size, zone) }

// plainSession starts a session at each row that comes a whole gap after the one before it.
func plainSession(rows, gap, partition string) string {
	return fmt.Sprintf(`(SELECT *, max(ts) OVER (PARTITION BY %[3]s, window_start) + INTERVAL '%[2]s' AS window_end FROM (
		SELECT *, if(ts IS NULL, NULL, max(opening) OVER (PARTITION BY %[3]s ORDER BY ts)) AS window_start FROM (
			SELECT *, if(ts < lag(ts) OVER (PARTITION BY %[3]s ORDER BY ts) + INTERVAL '%[2]s', NULL, ts) AS opening FROM %[1]s)))`, rows, gap, partition)
}

const (
	failingCasts = "s WHERE txt = 'oops'"
	soundCasts   = "(FROM s WHERE txt IS DISTINCT FROM 'oops')"
)

var shapes = []*shape{
	// Groups, filters and subqueries
	{query: `SELECT count(*) AS c, sum(n) AS total, avg(x) AS mean, min(k) AS least, max(ts) AS newest FROM s`},
	{query: `SELECT k, count(n) AS c, stddev(x) AS sd, corr(x, n) AS r, median(n) AS middle, bool_or(n > 3) AS big FROM s GROUP BY k`},
	{query: `SELECT time_bucket(INTERVAL '7 minutes', ts) AS b, k, sum(d) AS total, avg(d) AS mean, avg(n) FILTER (x > 0) AS up FROM s GROUP BY ALL`},
	{query: `SELECT date_trunc('hour', ts) AS h, count(DISTINCT k) AS ks, sum(DISTINCT n) AS ns, approx_count_distinct(n) AS about FROM s WHERE n IS NOT NULL GROUP BY 1`},
	{query: `SELECT n % 3 AS m, count(*) AS c, rank() OVER (ORDER BY count(*)) AS place FROM s GROUP BY m HAVING c > 1 ORDER BY m LIMIT 2`},
	{query: `SELECT k, first(n ORDER BY ts, n) AS earliest, list(n ORDER BY n) AS ns, max(ts - TIMESTAMPTZ '2026-01-01') AS age FROM s GROUP BY k`},
	{query: `SELECT k, ts, n * 2 AS twice, d FROM s WHERE x > 0`},
	{query: `SELECT id, k, ts, n % 3 AS m, x * 2 AS twice, txt FROM s`},
	{query: `SELECT DISTINCT k, n FROM s`},
	{query: `WITH big AS (SELECT k AS name, n + 1 AS m FROM s WHERE n > 1) SELECT name, sum(m) AS total FROM big GROUP BY ALL`},
	{query: `SELECT k, a.c, b.total FROM (SELECT k, count(*) AS c FROM s GROUP BY k) a JOIN (SELECT k, sum(n) AS total FROM u GROUP BY k) b USING (k)`},

	// Windows
	windowed(`SELECT window_start, window_end, k, count(*) AS c, sum(d) AS total FROM %s GROUP BY ALL`,
		`TUMBLE(s, ts, INTERVAL '10 minutes')`, plainTumble("s", "10 minutes", "UTC")),
	windowed(`SELECT window_start, window_end, count(*) AS c, max(n) AS most FROM %s GROUP BY ALL`,
		`TUMBLE(s, ts, INTERVAL '1 day', time_zone := 'America/Chicago')`, plainTumble("s", "1 day", "America/Chicago")),
	windowed(`SELECT window_end, k, avg(x) AS mean FROM %s GROUP BY ALL`,
		`TUMBLE(s, ts, INTERVAL '1 hour', time_zone := 'Asia/Kolkata')`, plainTumble("s", "1 hour", "Asia/Kolkata")),
	windowed(`SELECT window_start, window_end, k, count(*) AS c, count(DISTINCT n) AS ns, avg(x) AS mean FROM %s GROUP BY ALL`,
		`HOP(s, ts, INTERVAL '10 minutes', INTERVAL '25 minutes')`, plainHop("s", "10 minutes", "25 minutes", "UTC")),
	windowed(`SELECT window_start, window_end, count(*) AS c, sum(n) AS total FROM %s GROUP BY ALL`,
		`HOP(s, ts, INTERVAL '1 day', INTERVAL '2 days', time_zone := 'America/Chicago')`, plainHop("s", "1 day", "2 days", "America/Chicago")),
	windowed(`SELECT window_start, k, sum(n) AS total FROM %s WHERE n > 0 GROUP BY ALL`,
		`HOP(s, ts, INTERVAL '20 minutes', INTERVAL '1 hour', time_zone := 'Asia/Kathmandu')`, plainHop("s", "20 minutes", "1 hour", "Asia/Kathmandu")),
	windowed(`SELECT k, window_start, window_end, count(*) AS c, avg(x) AS mean FROM %s GROUP BY ALL`,
		`SESSION(s, ts, INTERVAL '7 minutes', partition_by := [k])`, plainSession("s", "7 minutes", "k")),
	windowed(`SELECT window_start, window_end, k, list(id ORDER BY id) AS ids FROM %s WHERE n > 0 GROUP BY ALL`,
		`SESSION(s, ts, INTERVAL '90 seconds')`, plainSession("s", "90 seconds", "true")),
	windowed(`SELECT zone, window_start, count(*) AS c FROM %s JOIN t USING (k) GROUP BY ALL`,
		`SESSION(s, ts, INTERVAL '5 minutes', partition_by := [k])`, plainSession("s", "5 minutes", "k")),

	// Top N and latest per key
	{query: `SELECT k, id, ts, n FROM s QUALIFY row_number() OVER (PARTITION BY k ORDER BY n DESC, id) <= 3`},
	{query: `FROM (SELECT k, id, n, rank() OVER (PARTITION BY k ORDER BY d DESC NULLS FIRST) AS place FROM s) WHERE place < 4`},
	{query: `SELECT DISTINCT ON (k, n) k, n, ts, id FROM s ORDER BY ts DESC, id DESC`},
	{query: `SELECT k, id, txt FROM s WHERE n > 0 QUALIFY row_number() OVER (PARTITION BY k ORDER BY ts DESC, id) <= 2`},
	{query: `SELECT k, n, txt FROM s QUALIFY rank() OVER (PARTITION BY k ORDER BY n) = 1`},
	{query: `SELECT u.id, s.txt FROM u JOIN s USING (k) QUALIFY row_number() OVER (PARTITION BY u.id ORDER BY s.d DESC, s.id) = 1`, joinsInFold: true},
	{query: `SELECT id, n, ts FROM s QUALIFY rank() OVER (PARTITION BY n % 2, txt ORDER BY k DESC NULLS FIRST, x) <= 2`},
	{query: `SELECT id, k, ts FROM s ORDER BY d DESC, id LIMIT 4 OFFSET 2`},
	windowed(`SELECT window_start, id, k FROM %s QUALIFY dense_rank() OVER (PARTITION BY window_start ORDER BY n DESC) <= 2`,
		`HOP(s, ts, INTERVAL '20 minutes', INTERVAL '1 hour')`, plainHop("s", "20 minutes", "1 hour", "UTC")),

	// Bounded frames
	{query: `SELECT id, k, ts, count(*) OVER (PARTITION BY k ORDER BY ts RANGE INTERVAL '15 minutes' PRECEDING) AS times FROM s WHERE n > 0 QUALIFY times > 1`},
	{query: `SELECT id, ts, sum(n) OVER (ORDER BY ts DESC RANGE BETWEEN INTERVAL 9 MINUTES PRECEDING AND INTERVAL 2 MINUTES FOLLOWING) AS near FROM s`},
	{query: `SELECT id, k, ts, n - lag(n) OVER w AS step, sum(d) OVER (w ROWS 2 PRECEDING) AS recent FROM s WINDOW w AS (PARTITION BY k ORDER BY ts, id)`},

	// Grouping sets and unions
	{query: `SELECT k, n, grouping(k, n) AS g, count(*) AS c, count(DISTINCT txt) AS texts, sum(d) AS total FROM s GROUP BY ROLLUP (k, n)`},
	{query: `SELECT k, date_trunc('hour', ts) AS h, count(*) AS c, max(n) AS most FROM s GROUP BY GROUPING SETS ((k), (h), (k, h))`},
	{query: `SELECT k, n FROM s WHERE n = 1 UNION ALL SELECT k, n FROM u`},
	{query: `SELECT k, count(*) AS c, avg(n) AS mean FROM (SELECT k, n FROM s WHERE x > 0 UNION ALL SELECT k, n FROM u UNION ALL SELECT 'k0', n FROM lagging) GROUP BY k`},
	windowed(`SELECT k, window_start, window_end, count(*) AS c FROM %s GROUP BY ALL`,
		`SESSION((SELECT k, ts FROM s UNION ALL SELECT k, ts FROM lagging), ts, INTERVAL '4 minutes', partition_by := [k])`,
		plainSession("(SELECT k, ts FROM s UNION ALL SELECT k, ts FROM lagging)", "4 minutes", "k")),

	// Streams with the table
	{query: `SELECT zone, count(*) AS c, max(rate) AS most, count(DISTINCT n) AS ns, avg(x) AS mean FROM s JOIN t ON s.k = t.k WHERE rate > 0 GROUP BY zone`},
	{query: `SELECT coalesce(zone, s.k) AS place, count(*) AS c FROM s LEFT JOIN t ON s.k = t.k AND rate < 3 GROUP BY ALL`},
	{query: `SELECT id, k, ts, zone, n * rate AS cost FROM s LEFT JOIN t USING (k)`},
	{query: `SELECT zone, k, sum(n) AS total FROM s JOIN t USING (k) GROUP BY ROLLUP (zone, k)`},
	{query: `SELECT zone, sum(n * rate) AS total, count(t.k) AS found FROM s LEFT JOIN t USING (k) GROUP BY zone`, joinsInFold: true},
	{query: `SELECT zone, s.k, count(*) AS c FROM t, s WHERE t.k = s.k AND n > rate GROUP BY ALL`, joinsInFold: true},
	{query: `SELECT n, count(*) AS c FROM s WHERE k NOT IN (SELECT k FROM t WHERE rate > 2) GROUP BY n`, joinsInFold: true},
	windowed(`SELECT window_start, zone, sum(d * rate) AS total FROM %s JOIN t USING (k) GROUP BY ALL`,
		`HOP(s, ts, INTERVAL '20 minutes', INTERVAL '1 hour')`, plainHop("s", "20 minutes", "1 hour", "UTC")).joiningInFold(),

	// Streams with streams
	{query: `SELECT s.k, count(*) AS c, sum(s.d * u.n) AS total FROM s JOIN u ON s.n = u.n GROUP BY ALL`, joinsInFold: true},
	{query: `SELECT s.id, u.id AS other, k, s.ts, u.ts AS seen FROM s JOIN u USING (k) WHERE u.ts BETWEEN s.ts - INTERVAL 3 MINUTES AND s.ts + INTERVAL 20 MINUTES`, joinsInFold: true},
	{query: `SELECT a.id, b.id AS later, a.k, b.ts FROM s a, s b WHERE a.k = b.k AND b.ts > a.ts AND b.ts - INTERVAL 6 MINUTES <= a.ts`, joinsInFold: true},
	{query: `SELECT a.n, count(*) AS c FROM s a JOIN s b ON a.k = b.k AND a.n = b.n GROUP BY ALL`, joinsInFold: true},
	{query: `SELECT s.k, count(*) AS c, sum(l.id) AS total FROM s JOIN u ON s.k = u.k AND s.n = u.n JOIN lagging l ON l.txt = u.txt AND l.n > s.n GROUP BY ALL`, joinsInFold: true},
	{query: `SELECT date_trunc('hour', l.ts) AS h, k, count(*) AS c FROM s JOIN lagging l USING (k) WHERE l.ts >= s.ts - INTERVAL 10 MINUTES AND l.ts < s.ts + INTERVAL 10 MINUTES GROUP BY ALL`, joinsInFold: true},
	{query: `SELECT zone, count(*) AS c FROM s JOIN t USING (k) JOIN u ON s.n = u.n AND s.txt = u.txt GROUP BY zone`, joinsInFold: true},
	{query: `SELECT u.id, s.id AS best FROM u JOIN s USING (k) QUALIFY row_number() OVER (PARTITION BY u.id ORDER BY s.d DESC, s.id) = 1`, joinsInFold: true},

	// Views on views, and plain views
	{query: `SELECT date_trunc('hour', b) AS h, sum(c) AS total, max(c) AS peak FROM below GROUP BY ALL`, inner: `SELECT time_bucket(INTERVAL '5 minutes', ts) AS b, k, count(*) AS c FROM s GROUP BY ALL`},
	{query: `SELECT k, zone, total FROM below LEFT JOIN t USING (k)`, inner: `SELECT k, sum(d) AS total FROM s GROUP BY k`},
	{query: `SELECT name, sum(m) AS total FROM below GROUP BY name`, inner: `SELECT upper(k) AS name, n + 1 AS m FROM s WHERE x < 1`, innerIsPlain: true},
	{query: `SELECT k, zone, count(*) AS c, max(ts) AS newest FROM s JOIN t USING (k) GROUP BY ALL`, isPlain: true},

	// Rows that fail a cast
	{query: `SELECT k, count(*) AS c, sum(txt::INTEGER) AS total FROM s GROUP BY k`, failing: failingCasts,
		plain: `SELECT k, count(*) AS c, sum(txt::INTEGER) AS total FROM ` + soundCasts + ` GROUP BY k`},
	{query: `SELECT id, ts, txt::INTEGER AS parsed FROM s WHERE n > 1`, failing: failingCasts + " AND n > 1",
		plain: `SELECT id, ts, txt::INTEGER AS parsed FROM ` + soundCasts + ` WHERE n > 1`},
	{query: `SELECT u.k, count(*) AS c FROM s JOIN u ON s.txt::INTEGER = u.n GROUP BY ALL`, joinsInFold: true,
		plain: `SELECT u.k, count(*) AS c FROM s JOIN u ON try_cast(s.txt AS INTEGER) = u.n GROUP BY ALL`},

	// What cannot be folded
	{query: `SELECT s.k, count(*) AS c FROM s LEFT JOIN u USING (n) WHERE s.x > 0 GROUP BY ALL`, recomputed: true},
	{query: `SELECT s.id, s.k, u.ts FROM s ASOF JOIN u ON s.k = u.k AND s.ts >= u.ts`, recomputed: true},
	{query: `WITH RECURSIVE c(m) AS (SELECT 1::BIGINT UNION SELECT id FROM c JOIN s ON n = m) SELECT m FROM c`, recomputed: true},
	{query: `SELECT k, entropy(n) AS e FROM s WHERE n BETWEEN 2 AND 4 AND ts > '2026-11-01 05:00' GROUP BY k`, recomputed: true, skipsOldRows: true},
}
