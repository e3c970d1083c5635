-- Written by release 0.1.0: Picks(("S001", "S002")) from 2024-02-01 to 2024-02-02. Its SPEC lacks the tuple.
-- Never edit it: every later release must open it.
PRAGMA application_id = 1129599568;
PRAGMA user_version = 1;
BEGIN TRANSACTION;
CREATE TABLE decisions (day INTEGER PRIMARY KEY, weights TEXT NOT NULL, backtest_prices TEXT NOT NULL);
INSERT INTO "decisions" VALUES(19754,'{"S001":0.4,"S002":0.4}','{"S001":23.976374330374213,"S002":12.592233699905643}');
INSERT INTO "decisions" VALUES(19755,'{"S001":0.4,"S002":0.4}','{"S001":null,"S002":null}');
CREATE TABLE fills (day INTEGER, plan TEXT, ticker TEXT, shares REAL, price REAL, fee REAL);
INSERT INTO "fills" VALUES(19755,'2024-02-01','S001',1.65603882121419082977e+04,2.39763743303742131733e+01,1.98529033415315495861e+02);
INSERT INTO "fills" VALUES(19755,'2024-02-01','S002',3.1844957061846736906e+04,1.25922336999056430075e+01,2.00499570743117345723e+02);
CREATE TABLE orders (id TEXT PRIMARY KEY, plan TEXT, day INTEGER, ticker TEXT, shares REAL, adds INTEGER,
                     status TEXT, live INTEGER, filled REAL, price REAL, venue_id TEXT, reason TEXT);
INSERT INTO "orders" VALUES('2024-02-01-S001','2024-02-01',19754,'S001',1.65603882121419082977e+04,1,'filled',0,1.65603882121419082977e+04,2.39763743303742131733e+01,'','');
INSERT INTO "orders" VALUES('2024-02-01-S002','2024-02-01',19754,'S002',3.1844957061846736906e+04,1,'filled',0,3.1844957061846736906e+04,1.25922336999056430075e+01,'','');
INSERT INTO "orders" VALUES('2024-02-02-S001','2024-02-02',19755,'S001',1.16044306339550530539e+02,1,'new',1,0.0,0.0,'','');
INSERT INTO "orders" VALUES('2024-02-02-S002','2024-02-02',19755,'S002',-9.20212374955117411428e+01,0,'new',1,0.0,0.0,'','');
CREATE TABLE sessions (book TEXT, day INTEGER, equity REAL, cash REAL, fees REAL, borrow REAL, traded REAL,
                       PRIMARY KEY (book, day));
INSERT INTO "sessions" VALUES('strategy',19754,1000000.0,1000000.0,0.0,0.0,0.0);
INSERT INTO "sessions" VALUES('benchmark',19754,1000000.0,1000000.0,0.0,0.0,0.0);
INSERT INTO "sessions" VALUES('strategy',19755,9.99600971395841566852e+05,2.01543763078975956886e+05,3.99028604158432813157e+02,0.0,7.98057208316865609966e+05);
INSERT INTO "sessions" VALUES('benchmark',19755,9.99500249875063425872e+05,2.00991053134202957153e-06,4.99750124936526788146e+02,0.0,9.99500249873053515318e+05);
CREATE TABLE splits (ticker TEXT, day INTEGER, ratio REAL, PRIMARY KEY (ticker, day));
CREATE TABLE state (key TEXT PRIMARY KEY, value TEXT NOT NULL);
INSERT INTO "state" VALUES('targets','{"S001":0.4,"S002":0.4}');
INSERT INTO "state" VALUES('strategy','{"day":19755,"cash":201543.76307897596,"holdings":{"S001":{"shares":16560.38821214191,"pending":116.04430633955053,"idle":0,"closes":[[19754,24.154023134960333],[19755,23.976374330374213]]},"S002":{"shares":31844.957061846737,"pending":-92.02123749551174,"idle":0,"closes":[[19754,12.560858512798491],[19755,12.592233699905643]]}}}');
INSERT INTO "state" VALUES('strategy memory','{"day":19755,"month":0,"weights":{"S001":0.4,"S002":0.4}}');
INSERT INTO "state" VALUES('benchmark','{"day":19755,"cash":2.0099105313420296e-6,"holdings":{"S000":{"shares":6240.024824159682,"pending":0.0,"idle":0,"closes":[[19754,40.032615076854974],[19755,39.85935958454526]]},"S001":{"shares":10342.149233683527,"pending":0.0,"idle":0,"closes":[[19754,24.154023134960333],[19755,23.976374330374213]]},"S002":{"shares":19887.534884743247,"pending":0.0,"idle":0,"closes":[[19754,12.560858512798491],[19755,12.592233699905643]]},"S003":{"shares":21412.105927787637,"pending":0.0,"idle":0,"closes":[[19754,11.666508315346015],[19755,11.786842875261204]]}}}');
INSERT INTO "state" VALUES('benchmark memory','{"day":19754,"month":648,"weights":{"S000":0.25,"S001":0.25,"S002":0.25,"S003":0.25}}');
INSERT INTO "state" VALUES('setup','{"name":"Picks","spec":"tests.paper.own_signals:Picks:size=0.4","settings":{"seed":0,"max_weight":null,"max_gross":null,"band":0.0,"whole_shares":false,"regime":false,"borrow_bps":50.0,"risk_free":0.0,"delisting_return":0.0,"fill":"next-open","cost_bps":5.0,"cash":1000000.0},"venue":"local","data":{},"tickers":[],"sp500":false,"url":null,"data_url":null,"synthetic":false,"sessions_per_year":252}');
CREATE INDEX orders_by_plan ON orders (plan);
CREATE INDEX live_orders ON orders (live) WHERE live = 1;
CREATE INDEX fills_by_day ON fills (day);
COMMIT;
