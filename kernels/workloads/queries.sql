-- Load one part of a corpus's lines, index it, and run a mix of queries on all that has been loaded.
CREATE TABLE IF NOT EXISTS lines (file INTEGER, number INTEGER, indent INTEGER, head TEXT, text TEXT);
CREATE TEMP TABLE part (file INTEGER, number INTEGER, indent INTEGER, head TEXT, text TEXT);
.import --csv PART part
CREATE INDEX part_text ON part (text);
CREATE INDEX IF NOT EXISTS lines_head ON lines (head, file);
INSERT INTO lines SELECT * FROM part;

SELECT head, count(*), avg(length(text)) FROM part GROUP BY head ORDER BY 2 DESC LIMIT 10;
SELECT count(*) FROM lines WHERE text LIKE '%error%' OR text GLOB '*[0-9][0-9]*';
SELECT count(*) FROM lines WHERE rowid % 4 = 0 AND EXISTS (SELECT 1 FROM part WHERE part.text = lines.text);
SELECT max(step) FROM (SELECT indent - lag(indent) OVER (PARTITION BY file ORDER BY number) AS step FROM part);
SELECT count(DISTINCT file) FROM lines WHERE head IN (SELECT head FROM part WHERE indent = 0 LIMIT 200);
UPDATE part SET text = replace(lower(text), 'self.', '') WHERE indent > 4;
DELETE FROM lines WHERE head = '#';
DROP TABLE part;
