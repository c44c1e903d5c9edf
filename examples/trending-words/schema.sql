CREATE STREAM IF NOT EXISTS posts (ts TIMESTAMPTZ NOT NULL, author TEXT, text TEXT NOT NULL);

-- The topology writes this. A word's heat is as of when it was last seen.
CREATE TABLE IF NOT EXISTS words (word TEXT PRIMARY KEY, mentions BIGINT, heat DOUBLE, seen TIMESTAMPTZ);

CREATE OR REPLACE VIEW trending AS
  SELECT word, mentions, round(heat * pow(0.5, epoch((SELECT max(seen) FROM words) - seen) / 3600), 2) AS heat
  FROM words ORDER BY 3 DESC, word LIMIT 3;
