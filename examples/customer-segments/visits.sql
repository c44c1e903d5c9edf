-- Those who glance and leave, those who browse and buy little, and those who spend.
INSERT INTO visits
  SELECT i, [2, 30, 10][i % 3 + 1] + i // 3 % 3 - 1, [5, 20, 300][i % 3 + 1] + i // 3 % 5 - 2 FROM range(900) AS customers(i);
