CREATE STREAM IF NOT EXISTS visits (customer INTEGER, pages INTEGER, spend DOUBLE);
CREATE OR REPLACE MODEL segments FROM visits WITH (algorithm = 'kmeans', k = 3, features = 'pages,spend');

-- A trial keeps the segment that the customer was in when the offer was made.
CREATE STREAM IF NOT EXISTS trials (segment INTEGER, offer TEXT, accepted BOOLEAN);
CREATE OR REPLACE MODEL best_offer FROM trials
  WITH (algorithm = 'bandit', key = 'segment', arm = 'offer', reward = 'accepted', arms = 'coupon,shipping,gift');

CREATE OR REPLACE VIEW centres AS
  SELECT cluster AS segment, rows::INTEGER AS visits,
    round(any_value(value) FILTER (feature = 'pages'))::INTEGER AS pages,
    round(any_value(value) FILTER (feature = 'spend'))::INTEGER AS spend
  FROM sys.model_centres WHERE model = 'segments' GROUP BY ALL;
