-- Format 1 as released. Never edit these files: every later release must open them.
PRAGMA application_id = 1129599568;
PRAGMA user_version = 1;
CREATE TABLE state (key TEXT PRIMARY KEY, value TEXT NOT NULL);
CREATE TABLE decisions (day INTEGER PRIMARY KEY, weights TEXT NOT NULL, backtest_prices TEXT NOT NULL);
CREATE TABLE sessions (book TEXT, day INTEGER, equity REAL, cash REAL, fees REAL, borrow REAL, traded REAL,
                       PRIMARY KEY (book, day));
CREATE TABLE orders (id TEXT PRIMARY KEY, plan TEXT, day INTEGER, ticker TEXT, shares REAL, adds INTEGER,
                     status TEXT, live INTEGER, filled REAL, price REAL, venue_id TEXT, reason TEXT);
CREATE TABLE fills (day INTEGER, plan TEXT, ticker TEXT, shares REAL, price REAL, fee REAL);
CREATE TABLE splits (ticker TEXT, day INTEGER, ratio REAL, PRIMARY KEY (ticker, day));
CREATE INDEX orders_by_plan ON orders (plan);
CREATE INDEX live_orders ON orders (live) WHERE live = 1;
CREATE INDEX fills_by_day ON fills (day);
