"""Migrations of tables whose keys cascade. Each case is run on SHOP, and CASCADES follow it."""

from cascades.cases import BOTH, TEXT

ITEMS_KEY = f"FOREIGN KEY (order_id) REFERENCES orders (id) {BOTH}"
TAGS_KEY = f"FOREIGN KEY (tag) REFERENCES tags (name) {BOTH}"
SHOP = f"""
    CREATE TABLE orders (id INT PRIMARY KEY, note VARCHAR(9)) {TEXT};
    CREATE TABLE tags (name VARCHAR(9) PRIMARY KEY) {TEXT};
    CREATE TABLE items (id INT PRIMARY KEY, order_id INT, tag VARCHAR(9), n INT, other INT,
        size ENUM('s', 'm'), CONSTRAINT of_order {ITEMS_KEY}, CONSTRAINT of_tag {TAGS_KEY}) {TEXT};
    CREATE TABLE parts (id INT PRIMARY KEY, item_id INT,
        CONSTRAINT of_item FOREIGN KEY (item_id) REFERENCES items (id) ON DELETE CASCADE);
    CREATE TABLE notes (id INT PRIMARY KEY, order_id INT);
    INSERT INTO orders (id) VALUES (1), (2), (3), (4); INSERT INTO tags VALUES ('a'), ('b');
    INSERT INTO items SELECT id, id, IF(id < 4, 'a', 'b'), id * 100, 5 - id, 'm' FROM orders;
    INSERT INTO parts SELECT id, id FROM items; INSERT INTO notes SELECT id, id FROM orders"""
CASCADES = """
    DELETE FROM orders WHERE id = 1; UPDATE orders SET id = 9 WHERE id = 2;
    UPDATE tags SET name = 'c' WHERE name = 'b'"""

DEFAULTS = """SET sql_mode = ''; ALTER TABLE items ADD a TINYINT(1) NOT NULL DEFAULT '0',
        ADD b VARCHAR(9) DEFAULT 'it''s' NOT NULL, ADD c INT NOT NULL, ADD d BOOL DEFAULT TRUE,
        ADD e BIGINT DEFAULT -5, ADD f BIGINT UNSIGNED DEFAULT 18446744073709551615,
        ADD g DECIMAL(8, 2) DEFAULT '1.5', ADD h DECIMAL(4, 1) NOT NULL, ADD i FLOAT DEFAULT 2.0,
        ADD j DOUBLE NOT NULL, ADD k ENUM('x', 'y') DEFAULT 'y', ADD l ENUM('x', 'y') NOT NULL,
        ADD m DATE DEFAULT '2020-02-29', ADD o DATETIME(6) DEFAULT '2020-02-29 01:02:03.04',
        ADD p DATETIME NOT NULL, ADD q TEXT NOT NULL, ADD r CHAR(4) CHARSET latin1 DEFAULT 12;
    ALTER TABLE items ALTER b DROP DEFAULT; SET sql_mode = DEFAULT"""


def unchecked(statements):
    return f"SET foreign_key_checks = 0; {statements}; SET foreign_key_checks = 1"


def without_keys(statements):
    return f"""ALTER TABLE items DROP FOREIGN KEY of_order;
        ALTER TABLE items DROP FOREIGN KEY of_tag;
        ALTER TABLE parts DROP FOREIGN KEY of_item; {statements};
        ALTER TABLE items ADD CONSTRAINT new_order {ITEMS_KEY}, ADD CONSTRAINT new_tag {TAGS_KEY};
        ALTER TABLE parts ADD FOREIGN KEY (item_id) REFERENCES items (id) ON DELETE CASCADE"""


def pt_online_schema_change(alter, after_swap="DO 0"):
    """Without its triggers, and with `rebuild_constraints`."""
    return f"""CREATE TABLE _items_new (id INT PRIMARY KEY, order_id INT, tag VARCHAR(9), n INT,
            other INT, size ENUM('s', 'm'), CONSTRAINT _of_order {ITEMS_KEY},
            CONSTRAINT _of_tag {TAGS_KEY}) {TEXT};
        ALTER TABLE _items_new {alter};
        INSERT IGNORE INTO _items_new (id, order_id, tag, n, other, size) SELECT * FROM items;
        DELETE FROM orders WHERE id = 3;
        RENAME TABLE items TO _items_old, _items_new TO items; {after_swap};
        ALTER TABLE parts DROP FOREIGN KEY of_item, ADD CONSTRAINT _of_item
            FOREIGN KEY (item_id) REFERENCES items (id) ON DELETE CASCADE;
        DROP TABLE IF EXISTS _items_old"""


# The index has all that these need.
WITHOUT_SCAN = {
    "keys remade": without_keys("INSERT INTO items (id, order_id) VALUES (5, 1)"),
    "key remade in one statement": """ALTER TABLE items DROP FOREIGN KEY of_order,
        ADD CONSTRAINT again FOREIGN KEY (order_id) REFERENCES orders (id)
            ON DELETE SET NULL ON UPDATE SET NULL""",
    "key on a column that is kept": """ALTER TABLE items
        ADD FOREIGN KEY (other) REFERENCES orders (id) ON DELETE SET NULL ON UPDATE CASCADE""",
    "keys widened": without_keys("""ALTER TABLE orders MODIFY id BIGINT;
        ALTER TABLE items MODIFY id BIGINT, MODIFY order_id BIGINT, MODIFY tag VARCHAR(99);
        ALTER TABLE parts MODIFY item_id BIGINT"""),
    "column added": "ALTER TABLE items ADD fresh TEXT FIRST",
    "columns moved": "ALTER TABLE items MODIFY n INT FIRST, MODIFY size ENUM('s', 'm', 'l')",
    "index added": "CREATE INDEX by_n ON items (n); OPTIMIZE TABLE items",
    "key dropped": "ALTER TABLE items DROP FOREIGN KEY of_order",
    "new child": f"""CREATE TABLE fresh (id INT PRIMARY KEY, order_id INT, {ITEMS_KEY});
        INSERT INTO fresh SELECT id, id FROM orders""",
}

OTHERS = {
    "new child of Django's": f"""CREATE TABLE fresh (id INT PRIMARY KEY, n INT NOT NULL);
        ALTER TABLE fresh ADD order_id INT NOT NULL; ALTER TABLE fresh ADD {ITEMS_KEY};
        INSERT INTO fresh SELECT id, 0, id FROM orders""",
    "new child from a query": f"""CREATE TABLE fresh (PRIMARY KEY (id), {ITEMS_KEY})
        SELECT * FROM notes""",
    "pt-online-schema-change": pt_online_schema_change("ADD fresh INT"),
    "new reference": """ALTER TABLE items ADD buyer INT;
        ALTER TABLE items ADD FOREIGN KEY (buyer) REFERENCES orders (id) ON DELETE SET NULL;
        UPDATE items SET buyer = 1""",
    "first reference": """ALTER TABLE notes ADD buyer INT;
        ALTER TABLE notes ADD FOREIGN KEY (buyer) REFERENCES orders (id) ON DELETE SET NULL;
        UPDATE notes SET buyer = 1 WHERE id > 2""",
    "first reference, filled before its key": """ALTER TABLE notes ADD buyer INT;
        UPDATE notes SET buyer = 1 WHERE id > 2;
        ALTER TABLE notes ADD FOREIGN KEY (buyer) REFERENCES orders (id) ON DELETE CASCADE""",
    "first key": f"ALTER TABLE notes ADD {ITEMS_KEY}",
    "new child, filled before its key": f"""CREATE TABLE fresh (id INT PRIMARY KEY, order_id INT);
        INSERT INTO fresh SELECT id, id FROM orders; ALTER TABLE fresh ADD {ITEMS_KEY}""",
    "rule changed": """ALTER TABLE parts DROP FOREIGN KEY of_item; ALTER TABLE parts
        ADD FOREIGN KEY (item_id) REFERENCES items (id) ON DELETE SET NULL""",
    "columns with defaults": DEFAULTS,
    "column with the time": "ALTER TABLE items ADD at TIMESTAMP NOT NULL DEFAULT CURRENT_TIMESTAMP",
    "generated column": "ALTER TABLE items ADD twice INT AS (n * 2)",
    "virtual column over the key": "ALTER TABLE items ADD twice INT AS (order_id * 2)",
    "columns renamed": """ALTER TABLE items RENAME COLUMN order_id TO purchase;
        ALTER TABLE items CHANGE n other INT, CHANGE other n INT""",
    "primary key renamed": "ALTER TABLE items RENAME COLUMN id TO item",
    "referenced column renamed": """ALTER TABLE tags RENAME COLUMN name TO word;
        UPDATE tags SET word = 'A' WHERE word = 'a'; ALTER TABLE tags RENAME COLUMN word TO name""",
    "child without a key": f"""CREATE TABLE fresh (order_id INT, {ITEMS_KEY});
        INSERT INTO fresh VALUES (1), (1), (2), (3); ALTER TABLE fresh ADD n INT DEFAULT 7""",
    "primary key dropped": "ALTER TABLE parts DROP PRIMARY KEY",
    "column retyped": "ALTER TABLE items MODIFY n VARCHAR(9)",
    "column narrowed": "ALTER TABLE items MODIFY n SMALLINT NOT NULL",
    "labels reordered": "ALTER TABLE items MODIFY size ENUM('xs', 's', 'm')",
    "column dropped": "ALTER TABLE items DROP n",
    "column dropped and added": "ALTER TABLE items DROP n; ALTER TABLE items ADD n INT",
    "keys made unsigned": without_keys("""ALTER TABLE orders MODIFY id BIGINT UNSIGNED;
        ALTER TABLE items MODIFY id BIGINT UNSIGNED, MODIFY order_id BIGINT UNSIGNED;
        ALTER TABLE parts MODIFY item_id BIGINT UNSIGNED"""),
    "primary key changed": "ALTER TABLE parts DROP PRIMARY KEY, ADD PRIMARY KEY (item_id, id)",
    "child renamed": "RENAME TABLE items TO lines_",
    "child renamed by ALTER": "ALTER TABLE parts RENAME TO pieces, ADD fresh INT",
    "parent renamed": "RENAME TABLE orders TO old; ALTER TABLE old RENAME TO orders",
    "child dropped and made": f"""DROP TABLE parts;
        CREATE TABLE parts (id INT PRIMARY KEY, order_id INT, {ITEMS_KEY});
        INSERT INTO parts VALUES (7, 1), (8, 2)""",
    "collation changed": without_keys("""UPDATE items SET tag = 'b';
        ALTER TABLE tags CONVERT TO CHARSET utf8mb4 COLLATE utf8mb4_bin;
        ALTER TABLE items CONVERT TO CHARSET utf8mb4 COLLATE utf8mb4_bin;
        INSERT INTO tags VALUES ('B'); UPDATE items SET tag = 'B' WHERE id = 3"""),
    "collation changed twice": without_keys("""
        ALTER TABLE tags CONVERT TO CHARSET utf8mb4 COLLATE utf8mb4_bin;
        ALTER TABLE items CONVERT TO CHARSET utf8mb4 COLLATE utf8mb4_bin;
        INSERT INTO tags VALUES ('B'); UPDATE items SET tag = 'B' WHERE id = 3""")
    + """;
        DELETE FROM tags WHERE name = 'B'; ALTER TABLE items DROP FOREIGN KEY new_tag;
        ALTER TABLE items CONVERT TO CHARSET utf8mb4 COLLATE utf8mb4_general_ci""",
    "charset changed": without_keys("""ALTER TABLE tags CONVERT TO CHARSET latin1;
        ALTER TABLE items CONVERT TO CHARSET latin1"""),
    "pt-online-schema-change with a default": pt_online_schema_change("ADD fresh INT DEFAULT 7"),
    "pt-online-schema-change with a key": pt_online_schema_change("ADD UNIQUE (n)"),
    "a cascade through the old table": pt_online_schema_change(
        "ADD fresh INT", after_swap="DELETE FROM orders WHERE id = 4"
    ),
    "drop_swap": unchecked("""CREATE TABLE _orders_new LIKE orders;
        ALTER TABLE _orders_new ADD fresh INT; INSERT INTO _orders_new (id) SELECT id FROM orders;
        DROP TABLE IF EXISTS orders; RENAME TABLE _orders_new TO orders"""),
    "gh-ost": """CREATE TABLE _parts_gho LIKE parts; ALTER TABLE _parts_gho ADD fresh INT;
        INSERT INTO _parts_gho (id, item_id) SELECT * FROM parts;
        RENAME TABLE parts TO _parts_del, _parts_gho TO parts; DROP TABLE _parts_del;
        ALTER TABLE parts ADD FOREIGN KEY (item_id) REFERENCES items (id) ON DELETE CASCADE""",
}
