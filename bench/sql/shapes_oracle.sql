-- Each incremental shape in plain DuckDB SQL.

-- name: group by
SELECT user_id, count(*) AS n, max(value) AS highest FROM events GROUP BY ALL;

-- name: count distinct
SELECT sensor, count(DISTINCT user_id) AS users FROM events GROUP BY ALL;

-- name: filter and project
SELECT ts, sensor, value * 2 AS doubled FROM events WHERE status < 500;

-- name: project alone
SELECT ts, sensor, value FROM events;

-- name: TUMBLE
SELECT time_bucket(INTERVAL '1 minute', ts) AS window_start, sensor, count(*) AS n, max(value) AS highest
FROM events GROUP BY ALL;

-- name: HOP
SELECT time_bucket(INTERVAL '10 seconds', ts) - to_seconds(back) AS window_start, sensor, count(*) AS n, max(value) AS highest
FROM events, range(0, 60, 10) AS slides(back) GROUP BY ALL;

-- name: SESSION
WITH marked AS (
  SELECT sensor, ts, coalesce(ts - lag(ts) OVER (PARTITION BY sensor ORDER BY ts) >= INTERVAL '3 seconds', true) AS opens FROM events),
  numbered AS (SELECT sensor, ts, sum(opens::INTEGER) OVER (PARTITION BY sensor ORDER BY ts) AS visit FROM marked)
SELECT sensor, min(ts) AS window_start, max(ts) + INTERVAL '3 seconds' AS window_end, count(*) AS n
FROM numbered GROUP BY sensor, visit;

-- name: top N
SELECT sensor, ts, value FROM events
QUALIFY row_number() OVER (PARTITION BY sensor ORDER BY value DESC, ts) <= 10;

-- name: latest per key
SELECT user_id, ts, value FROM events
QUALIFY row_number() OVER (PARTITION BY user_id ORDER BY ts DESC, value) = 1;

-- name: RANGE frame
SELECT sensor, ts, count(*) OVER (PARTITION BY sensor ORDER BY ts RANGE INTERVAL '5 seconds' PRECEDING) AS n FROM events;

-- name: ROLLUP
SELECT sensor, status, count(*) AS n, max(value) AS highest FROM events GROUP BY ALL
UNION ALL SELECT sensor, NULL, count(*), max(value) FROM events GROUP BY sensor
UNION ALL SELECT NULL, NULL, count(*), max(value) FROM events;

-- name: UNION ALL
SELECT user_id, count(*) AS n, max(value) AS highest
FROM (SELECT user_id, value FROM events UNION ALL SELECT user_id, -value FROM echoes WHERE status = 200)
GROUP BY ALL;

-- name: stream with table
SELECT s.zone, count(*) AS n, max(e.value) AS highest FROM events e JOIN sensors s ON s.sensor = e.sensor GROUP BY ALL;

-- name: stream with stream
SELECT e.sensor, e.ts, o.ts AS echo_ts, o.value
FROM events e JOIN echoes o
  ON o.sensor = e.sensor AND o.ts BETWEEN e.ts - INTERVAL '200 milliseconds' AND e.ts + INTERVAL '200 milliseconds';

-- name: self-join
SELECT e.sensor, e.ts, o.ts AS earlier_ts, o.value
FROM events e JOIN events o ON o.sensor = e.sensor AND o.ts >= e.ts - INTERVAL '1 second' AND o.ts < e.ts;

-- name: time-skewed join
SELECT e.sensor, e.ts, o.ts AS echo_ts, o.value
FROM events e JOIN echoes o
  ON o.sensor = e.sensor AND o.ts BETWEEN e.ts - INTERVAL '61 seconds' AND e.ts - INTERVAL '60 seconds';

-- name: CTE
WITH good AS (SELECT sensor, status, value FROM events WHERE status < 500),
  counts AS (SELECT sensor, status, count(*) AS n FROM good GROUP BY ALL)
SELECT sensor, max(n) AS most, count(*) AS statuses FROM counts GROUP BY ALL;

-- name: view on view
SELECT time_bucket(INTERVAL '1 minute', ts) AS window_start, sensor, count(*) AS n FROM events GROUP BY ALL;

-- name: view on plain view
SELECT user_id, count(*) AS n, max(value) AS highest FROM events WHERE value >= 1 GROUP BY ALL;

-- name: join with no time band
SELECT e.user_id, count(*) AS pairs, max(o.value - e.value) AS widest
FROM events e JOIN echoes o ON o.user_id = e.user_id GROUP BY ALL;
