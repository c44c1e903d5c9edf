-- Stands in for the shop: 90 customers get an offer, and take it more often if it is the one that they like.
INSERT INTO trials
  WITH offered AS MATERIALIZED (
    SELECT predict('segments', pages, spend) AS segment, choose('best_offer', predict('segments', pages, spend)) AS offer,
      CASE WHEN spend > 100 THEN 'gift' WHEN pages > 20 THEN 'coupon' ELSE 'shipping' END AS liked
    FROM visits WHERE customer < 90)
  SELECT segment, offer, random() < if(offer = liked, 0.6, 0.1) FROM offered;
