CREATE STREAM IF NOT EXISTS orders (
  ts TIMESTAMPTZ NOT NULL, customer BIGINT, country TEXT, product TEXT, amount DECIMAL(12,2)
);

CREATE OR REPLACE MATERIALIZED VIEW per_minute AS
  SELECT time_bucket(INTERVAL '1 minute', ts) AS minute, count(*) AS orders, sum(amount) AS revenue, max(amount) AS largest
  FROM orders GROUP BY ALL;

CREATE OR REPLACE MATERIALIZED VIEW per_product AS
  SELECT product, count(*) AS orders, count(DISTINCT customer) AS customers, sum(amount) AS revenue, round(avg(amount), 2) AS mean
  FROM orders GROUP BY ALL;

CREATE OR REPLACE ALERT huge_orders WITH (key = 'minute', message = 'an order of {largest} euros') AS
  SELECT minute, largest FROM per_minute WHERE largest > 1000;

CREATE TABLE IF NOT EXISTS products (product TEXT PRIMARY KEY, category TEXT);

CREATE OR REPLACE MATERIALIZED VIEW per_category AS
  SELECT category, count(*) AS orders, sum(amount) AS revenue FROM orders JOIN products USING (product) GROUP BY ALL;

CREATE STREAM IF NOT EXISTS visits (ts TIMESTAMPTZ NOT NULL, path TEXT, status INTEGER, ms INTEGER);

CREATE OR REPLACE SOURCE web_log INTO visits WITH (connector = 'file', path = 'web.log', format = 'logfmt');

CREATE OR REPLACE MATERIALIZED VIEW traffic AS
  SELECT time_bucket(INTERVAL '1 minute', ts) AS minute, count(*) AS visits, count_if(status >= 500) AS errors, round(avg(ms)) AS mean_ms
  FROM visits GROUP BY ALL;

CREATE OR REPLACE VIEW conversion AS
  SELECT minute, round(100 * orders / visits, 1) AS percent, round(revenue / visits, 2) AS revenue_per_visit
  FROM per_minute JOIN traffic USING (minute);

CREATE OR REPLACE SINK accounts FROM per_category WITH (connector = 'file', path = 'accounts', format = 'csv', every = '10 seconds');
