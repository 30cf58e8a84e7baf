-- Frees the room of the stores that "throng operator move" has taken out of this database. A move deletes nothing, and
-- keeps the old store under another name. This deletes all those for good, whichever operator they were of.
--
--   psql postgres://user@host/database -f deploy/free-moved-stores.sql
BEGIN;
DELETE FROM throng_records WHERE store IN (SELECT id FROM throng_stores WHERE operator LIKE '%.moved-%');
DELETE FROM throng_stores WHERE operator LIKE '%.moved-%';
COMMIT;
