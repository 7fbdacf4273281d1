CREATE TABLE customers(id INTEGER PRIMARY KEY, name TEXT, region INTEGER);
CREATE TABLE orders(id INTEGER PRIMARY KEY, customer INTEGER, amount REAL);
CREATE INDEX by_customer ON orders(customer);
INSERT INTO customers SELECT value, printf('c%x', value * 40503 % 65536), value % 7 FROM generate_series(1, 400);
INSERT INTO orders SELECT value, 1 + value * value % 401, value * 37 % 1000 / 10.0 FROM generate_series(1, 2500);
UPDATE orders SET amount = amount * 1.1 WHERE customer % 5 = 0;
SELECT name, count(*), sum(amount) FROM customers JOIN orders ON customer = customers.id GROUP BY name ORDER BY 3, 1;
SELECT region, avg(amount) FROM customers JOIN orders ON customer = customers.id WHERE name LIKE '%a%' GROUP BY region;
