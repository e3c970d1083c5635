-- Written by release 0.1.0: equal-weight on the fake Alpaca from 2024-02-14 to 2024-02-15, with all four orders filled.
-- Never edit it: every later release must open it.
PRAGMA application_id = 1129599568;
PRAGMA user_version = 1;
BEGIN TRANSACTION;
CREATE TABLE decisions (day INTEGER PRIMARY KEY, weights TEXT NOT NULL, backtest_prices TEXT NOT NULL);
INSERT INTO "decisions" VALUES(19767,'{"S000":0.25,"S001":0.25,"S002":0.25,"S003":0.25}','{"S000":40.341297991184334,"S001":24.097478986592005,"S002":12.264911334346438,"S003":11.50326020279059}');
CREATE TABLE fills (day INTEGER, plan TEXT, ticker TEXT, shares REAL, price REAL, fee REAL);
INSERT INTO "fills" VALUES(19768,'2024-02-14','S000',308.195963387,4.0341297991184333683e+01,0.0);
INSERT INTO "fills" VALUES(19768,'2024-02-14','S001',516.227501904,2.40974789865920051572e+01,0.0);
INSERT INTO "fills" VALUES(19768,'2024-02-14','S002',1014.151189988,1.22649113343464382101e+01,0.0);
INSERT INTO "fills" VALUES(19768,'2024-02-14','S003',1082.43241032,1.15032602027905905828e+01,0.0);
CREATE TABLE orders (id TEXT PRIMARY KEY, plan TEXT, day INTEGER, ticker TEXT, shares REAL, adds INTEGER,
                     status TEXT, live INTEGER, filled REAL, price REAL, venue_id TEXT, reason TEXT);
INSERT INTO "orders" VALUES('ct-c534bd0baa-2024-02-14-S000-1','2024-02-14',19767,'S000',308.195963387,1,'filled',0,308.195963387,4.0341297991184333683e+01,'d6c9cbb5-eb7c-4dc4-88d6-c5f4e6e247cf','');
INSERT INTO "orders" VALUES('ct-c534bd0baa-2024-02-14-S001-1','2024-02-14',19767,'S001',516.227501904,1,'filled',0,516.227501904,2.40974789865920051572e+01,'cf2c494a-cc9a-48f6-8684-375b6a4d35c2','');
INSERT INTO "orders" VALUES('ct-c534bd0baa-2024-02-14-S002-1','2024-02-14',19767,'S002',1014.151189988,1,'filled',0,1014.151189988,1.22649113343464382101e+01,'c310d966-786d-46e9-bd3a-340a5d563b01','');
INSERT INTO "orders" VALUES('ct-c534bd0baa-2024-02-14-S003-1','2024-02-14',19767,'S003',1082.43241032,1,'filled',0,1082.43241032,1.15032602027905905828e+01,'b3f39922-7549-4e02-85ae-d8e45f760bb7','');
CREATE TABLE sessions (book TEXT, day INTEGER, equity REAL, cash REAL, fees REAL, borrow REAL, traded REAL,
                       PRIMARY KEY (book, day));
INSERT INTO "sessions" VALUES('strategy',19767,50000.0,50000.0,0.0,0.0,0.0);
INSERT INTO "sessions" VALUES('benchmark',19767,50000.0,50000.0,0.0,0.0,0.0);
INSERT INTO "sessions" VALUES('strategy',19768,4.96933195813868514977e+04,2.37217329222874468547e+02,0.0,0.0,4.97627826707771309892e+04);
INSERT INTO "sessions" VALUES('benchmark',19768,4.96670241352011944402e+04,1.00495526567101478576e-07,2.49875062468263386961e+01,0.0,4.9975012493652677223e+04);
CREATE TABLE splits (ticker TEXT, day INTEGER, ratio REAL, PRIMARY KEY (ticker, day));
CREATE TABLE state (key TEXT PRIMARY KEY, value TEXT NOT NULL);
INSERT INTO "state" VALUES('targets','{"S000":0.25,"S001":0.25,"S002":0.25,"S003":0.25}');
INSERT INTO "state" VALUES('setup','{"name":"equal-weight","spec":"equal-weight","settings":{"seed":0,"max_weight":null,"max_gross":null,"band":0.0,"whole_shares":false,"regime":false,"borrow_bps":50.0,"risk_free":0.0,"delisting_return":0.0,"fill":"next-open","cost_bps":5.0,"cash":50000.0},"venue":"alpaca","data":{},"tickers":["S000","S001","S002","S003"],"sp500":false,"url":null,"data_url":null,"synthetic":false,"sessions_per_year":252}');
INSERT INTO "state" VALUES('benchmark','{"day":19768,"cash":1.0049552656710148e-7,"holdings":{"S000":{"shares":309.5103668669837,"pending":0.0,"idle":0,"closes":[[19767,40.3568262497216],[19768,40.1273777343675]]},"S001":{"shares":518.4291245912304,"pending":0.0,"idle":0,"closes":[[19767,24.093661998614],[19768,23.84554439807279]]},"S002":{"shares":1018.4763727018295,"pending":0.0,"idle":0,"closes":[[19767,12.264257112811089],[19768,12.136340778661715]]},"S003":{"shares":1087.0488008511024,"pending":0.0,"idle":0,"closes":[[19767,11.490612094285705],[19768,11.521454859709863]]}}}');
INSERT INTO "state" VALUES('benchmark memory','{"day":19767,"month":648,"weights":{"S000":0.25,"S001":0.25,"S002":0.25,"S003":0.25}}');
INSERT INTO "state" VALUES('strategy memory','{"day":19767,"month":648,"weights":{"S000":0.25,"S001":0.25,"S002":0.25,"S003":0.25}}');
INSERT INTO "state" VALUES('sleeve','{"account_id":"00000000-0000-0000-0000-000000000001","prefix":"ct-c534bd0baa","opening_cash":50000.0,"cash":237.21732922287447,"day":19768,"shares":{"S000":308.195963387,"S001":516.227501904,"S002":1014.151189988,"S003":1082.43241032},"marks":{"S000":40.1273777343675,"S001":23.84554439807279,"S002":12.136340778661715,"S003":11.521454859709863},"others":{},"fill_times":{},"plan":{"name":"2024-02-14","day":19767,"targets":{"S000":308.1959633869079,"S001":516.2275019039283,"S002":1014.151189987733,"S003":1082.4324103199335},"prices":{"S000":40.3568262497216,"S001":24.093661998614,"S002":12.264257112811089,"S003":11.490612094285705},"kept":[],"balance":0.0,"done":true},"flattenings":0}');
CREATE INDEX orders_by_plan ON orders (plan);
CREATE INDEX live_orders ON orders (live) WHERE live = 1;
CREATE INDEX fills_by_day ON fills (day);
COMMIT;
