-- Opened on 2024-02-05 (day 19758) and last run a day later, with half of the order for A still waiting.
INSERT INTO state VALUES
('setup', '{"name":"equal-weight","spec":"equal-weight","venue":"local","data":{},"tickers":[],"sp500":false,
  "url":null,"data_url":null,"synthetic":false,"sessions_per_year":252,
  "settings":{"seed":0,"max_weight":null,"max_gross":null,"band":0.0,"whole_shares":false,"regime":false,
    "borrow_bps":50.0,"risk_free":0.0,"delisting_return":0.0,"fill":"next-open","cost_bps":0.0,"cash":1000.0}}'),
('targets', '{"A":0.4,"B":0.5}'),
('strategy', '{"day":19759,"cash":300.0,"holdings":{
  "A":{"shares":10.0,"pending":10.0,"idle":0,"closes":[[19758,20.0],[19759,20.0]]},
  "B":{"shares":25.0,"pending":0.0,"idle":0,"closes":[[19758,20.0],[19759,20.0]]}}}'),
('strategy memory', '{"day":19758,"month":648,"weights":{"A":0.5,"B":0.5}}'),
('benchmark', '{"day":19759,"cash":1000.0,"holdings":{}}'),
('benchmark memory', '{"day":19758,"month":648,"weights":{"A":0.5,"B":0.5}}');
INSERT INTO decisions VALUES (19758, '{"A":0.4,"B":0.5}', '{"A":20.0,"B":20.0}');
INSERT INTO sessions VALUES
('strategy', 19758, 1000, 1000, 0, 0, 0), ('strategy', 19759, 1000, 300, 0, 0, 700),
('benchmark', 19758, 1000, 1000, 0, 0, 0), ('benchmark', 19759, 1000, 1000, 0, 0, 0);
INSERT INTO orders VALUES
('2024-02-05-A', '2024-02-05', 19758, 'A', 20, 1, 'new', 1, 10, 20, '', ''),
('2024-02-05-B', '2024-02-05', 19758, 'B', 25, 1, 'filled', 0, 25, 20, '', '');
INSERT INTO fills VALUES (19759, '2024-02-05', 'A', 10, 20, 0), (19759, '2024-02-05', 'B', 25, 20, 0);
