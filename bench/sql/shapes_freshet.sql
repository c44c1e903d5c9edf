-- Each incremental shape as the materialized view v. Views by user gain groups as history grows.

-- name: group by
CREATE MATERIALIZED VIEW v AS
SELECT user_id, count(*) AS n, max(value) AS highest FROM events GROUP BY ALL;

-- name: count distinct
CREATE MATERIALIZED VIEW v AS
SELECT sensor, count(DISTINCT user_id) AS users FROM events GROUP BY ALL;

-- name: filter and project
CREATE MATERIALIZED VIEW v AS
SELECT ts, sensor, value * 2 AS doubled FROM events WHERE status < 500;

-- name: project alone
CREATE MATERIALIZED VIEW v AS
SELECT ts, sensor, value FROM events;

-- name: TUMBLE
CREATE MATERIALIZED VIEW v AS
SELECT window_start, sensor, count(*) AS n, max(value) AS highest
FROM TUMBLE(events, ts, INTERVAL '1 minute') GROUP BY ALL;

-- name: HOP
CREATE MATERIALIZED VIEW v AS
SELECT window_start, sensor, count(*) AS n, max(value) AS highest
FROM HOP(events, ts, INTERVAL '10 seconds', INTERVAL '1 minute') GROUP BY ALL;

-- name: SESSION
CREATE MATERIALIZED VIEW v AS
SELECT sensor, window_start, window_end, count(*) AS n
FROM SESSION(events, ts, INTERVAL '3 seconds', partition_by := [sensor]) GROUP BY ALL;

-- name: top N
CREATE MATERIALIZED VIEW v AS
SELECT sensor, ts, value FROM events
QUALIFY row_number() OVER (PARTITION BY sensor ORDER BY value DESC, ts) <= 10;

-- name: latest per key
CREATE MATERIALIZED VIEW v AS
SELECT user_id, ts, value FROM events
QUALIFY row_number() OVER (PARTITION BY user_id ORDER BY ts DESC, value) = 1;

-- name: RANGE frame
CREATE MATERIALIZED VIEW v AS
SELECT sensor, ts, count(*) OVER (PARTITION BY sensor ORDER BY ts RANGE INTERVAL '5 seconds' PRECEDING) AS n FROM events;

-- name: ROLLUP
CREATE MATERIALIZED VIEW v AS
SELECT sensor, status, count(*) AS n, max(value) AS highest FROM events GROUP BY ROLLUP (sensor, status);

-- name: UNION ALL
CREATE MATERIALIZED VIEW v AS
SELECT user_id, count(*) AS n, max(value) AS highest
FROM (SELECT user_id, value FROM events UNION ALL SELECT user_id, -value FROM echoes WHERE status = 200)
GROUP BY ALL;

-- name: stream with table
CREATE MATERIALIZED VIEW v AS
SELECT s.zone, count(*) AS n, max(e.value) AS highest FROM events e JOIN sensors s ON s.sensor = e.sensor GROUP BY ALL;

-- name: stream with stream
CREATE MATERIALIZED VIEW v AS
SELECT e.sensor, e.ts, o.ts AS echo_ts, o.value
FROM events e JOIN echoes o
  ON o.sensor = e.sensor AND o.ts BETWEEN e.ts - INTERVAL '200 milliseconds' AND e.ts + INTERVAL '200 milliseconds';

-- name: self-join
CREATE MATERIALIZED VIEW v AS
SELECT e.sensor, e.ts, o.ts AS earlier_ts, o.value
FROM events e JOIN events o ON o.sensor = e.sensor AND o.ts >= e.ts - INTERVAL '1 second' AND o.ts < e.ts;

-- name: time-skewed join
CREATE MATERIALIZED VIEW v AS
SELECT e.sensor, e.ts, o.ts AS echo_ts, o.value
FROM events e JOIN echoes o
  ON o.sensor = e.sensor AND o.ts BETWEEN e.ts - INTERVAL '61 seconds' AND e.ts - INTERVAL '60 seconds';

-- name: CTE
CREATE MATERIALIZED VIEW v AS
WITH good AS (SELECT sensor, status, value FROM events WHERE status < 500),
  counts AS (SELECT sensor, status, count(*) AS n FROM good GROUP BY ALL)
SELECT sensor, max(n) AS most, count(*) AS statuses FROM counts GROUP BY ALL;

-- name: view on view
CREATE MATERIALIZED VIEW per_status AS
SELECT time_bucket(INTERVAL '1 minute', ts) AS window_start, sensor, status, count(*) AS n FROM events GROUP BY ALL;
CREATE MATERIALIZED VIEW v AS
SELECT window_start, sensor, sum(n) AS n FROM per_status GROUP BY ALL;

-- name: view on plain view
CREATE VIEW good AS SELECT user_id, value FROM events WHERE value >= 1;
CREATE MATERIALIZED VIEW v AS
SELECT user_id, count(*) AS n, max(value) AS highest FROM good GROUP BY ALL;

-- name: join with no time band
CREATE MATERIALIZED VIEW v AS
SELECT e.user_id, count(*) AS pairs, max(o.value - e.value) AS widest
FROM events e JOIN echoes o ON o.user_id = e.user_id GROUP BY ALL;
