-- Killed on 2024-02-14 (day 19767) while the first of two orders was on its way.
INSERT INTO state VALUES
('setup', '{"name":"equal-weight","spec":"equal-weight","venue":"alpaca","tickers":["S000","S001"],
  "settings":{"whole_shares":false,"risk_free":0.0,"fill":"next-open","cost_bps":5.0,"cash":1000.0}}'),
('targets', '{"S000":0.5,"S001":0.5}'),
('sleeve', '{"account_id":"00000000-0000-0000-0000-000000000001","prefix":"ct-0123456789","opening_cash":1000.0,
  "cash":1000.0,"day":19767,"shares":{},"marks":{},"others":{},"fill_times":{},"flattenings":0,
  "plan":{"name":"2024-02-14","day":19767,"targets":{"S000":10.0,"S001":5.0},"prices":{"S000":40.0,"S001":25.0},
    "kept":[],"balance":0.0,"done":false}}'),
('strategy memory', '{"day":19767,"month":648,"weights":{"S000":0.5,"S001":0.5}}'),
('benchmark', '{"day":19767,"cash":1000.0,"holdings":{}}');
INSERT INTO decisions VALUES (19767, '{"S000":0.5,"S001":0.5}', '{"S000":null,"S001":null}');
INSERT INTO sessions VALUES ('strategy', 19767, 1000, 1000, 0, 0, 0), ('benchmark', 19767, 1000, 1000, 0, 0, 0);
INSERT INTO orders VALUES
('ct-0123456789-2024-02-14-S000-1', '2024-02-14', 19767, 'S000', 10, 1, 'unsent', 1, 0, 0, '', '');
