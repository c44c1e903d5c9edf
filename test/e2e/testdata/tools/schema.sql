CREATE STREAM sales (ts TIMESTAMPTZ NOT NULL, item TEXT, price DECIMAL(12,2), tags TEXT[]);
CREATE TABLE "Stock" (item TEXT, "order" INTEGER, n BIGINT, PRIMARY KEY ("order", item));
CREATE MATERIALIZED VIEW totals AS SELECT item, sum(price) AS total FROM sales GROUP BY item;
CREATE VIEW scarce AS SELECT item FROM "Stock" WHERE n < 5;
INSERT INTO "Stock" VALUES ('tea', 1, 3);
INSERT INTO sales VALUES
  ('2024-03-05 14:01:00Z', 'tea', 2.50, ['hot']), ('2024-03-05 14:04:30Z', 'tea', 3.00, NULL), ('2024-03-05 14:07:00Z', 'jam', 4.25, []);
