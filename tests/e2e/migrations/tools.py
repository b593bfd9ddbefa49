"""What each tool for online schema changes sends to the server, to apply ALTER to the table `t`.

Each is a generator of steps. The application may write between any two, whenever `t` exists.
"""

import functools
from typing import NamedTuple

_VITESS_ID = "0123456789abcdef0123456789abcdef"


class Alter(NamedTuple):
    clause: str
    new_name_of_secret: str = "secret"

    @property
    def columns(self):
        return f"id, name, {self.new_name_of_secret}"


def _copy(shadow, alter):
    for half in ("id < 10", "id >= 10"):
        yield f"INSERT IGNORE INTO {shadow} ({alter.columns}) SELECT * FROM t WHERE {half}"


def _apply_changes(shadow, alter):
    """Stands for reading the binlog. The application touches only the ids below 10."""
    return (
        f"DELETE FROM {shadow} WHERE id NOT IN (SELECT id FROM t);"
        f"REPLACE INTO {shadow} ({alter.columns}) SELECT * FROM t WHERE id < 10"
    )


def _create_triggers(name_pattern, shadow, alter):
    replace = f"REPLACE INTO {shadow} ({alter.columns}) VALUES (NEW.id, NEW.name, NEW.secret)"
    delete = f"DELETE IGNORE FROM {shadow} WHERE {shadow}.id <=> OLD.id"
    for event, action in (("DELETE", delete), ("UPDATE", replace), ("INSERT", replace)):
        name = name_pattern.format(event[:3].lower())
        yield f"CREATE TRIGGER {name} AFTER {event} ON t FOR EACH ROW {action}"


def _drop_triggers(name_pattern):
    for event in ("del", "upd", "ins"):
        yield f"DROP TRIGGER IF EXISTS {name_pattern.format(event)}"


def _create_in_full(db, shadow):
    return db.sql("SHOW CREATE TABLE t")[0][1].replace("`t`", f"`{shadow}`", 1)


def gh_ost(db, alter, is_atomic=True):
    t, shadow, old, log = (f"`{db.name}`.`{n}`" for n in ("t", "_t_gho", "_t_del", "_t_ghc"))
    yield f"drop /* gh-ost */ table if exists {log}"
    yield f"""create /* gh-ost */ table {log} (
        id bigint unsigned auto_increment,
        last_update timestamp not null DEFAULT CURRENT_TIMESTAMP ON UPDATE CURRENT_TIMESTAMP,
        hint varchar(64) charset ascii not null, value varchar(4096) charset ascii not null,
        primary key(id), unique key hint_uidx(hint)) auto_increment=256"""
    yield f"create /* gh-ost */ table {shadow} like {t}"
    yield f"alter /* gh-ost */ table {shadow} {alter.clause}"
    yield f"insert /* gh-ost */ into {log} (hint, value) values ('heartbeat', 'now')"
    yield "create /* gh-ost */ table _t_ghk (id bigint primary key); insert into _t_ghk values (1)"
    yield from _copy(shadow, alter)
    if is_atomic:
        sentry = f"create /* gh-ost */ table {old} (id int auto_increment primary key)"
        # The first cut-over times out.
        yield f"{sentry} comment='ghost-cut-over-sentry'"
        yield f"drop /* gh-ost */ table if exists {old}"
        yield f"{sentry} comment='ghost-cut-over-sentry'"
        yield f"""{_apply_changes(shadow, alter)}; drop /* gh-ost */ table if exists {old};
            rename /* gh-ost */ table {t} to {old}, {shadow} to {t}"""
    else:
        yield f"{_apply_changes(shadow, alter)}; alter /* gh-ost */ table {t} rename {old}"
        yield f"alter /* gh-ost */ table {shadow} rename {t}"
    for table in (log, "_t_ghk", old):
        yield f"drop /* gh-ost */ table if exists {table}"


def drop_swap(db, alter):
    """Of pt-online-schema-change, whose packaged version refuses it on all of these servers."""
    triggers = f"pt_osc_{db.name}_t_{{}}"
    yield _create_in_full(db, "_t_new")
    yield f"ALTER TABLE `{db.name}`.`_t_new` {alter.clause}"
    yield from _create_triggers(triggers, "_t_new", alter)
    yield from _copy("_t_new", alter)
    yield "ANALYZE TABLE _t_new"
    yield f"SET foreign_key_checks = 0; DROP TABLE IF EXISTS `{db.name}`.`t`"
    yield f"RENAME TABLE `{db.name}`.`_t_new` TO `{db.name}`.`t`; SET foreign_key_checks = 1"
    yield from _drop_triggers(triggers)


def spirit(_db, alter, old="_t_old"):
    yield "DROP TABLE IF EXISTS `_t_new`; CREATE TABLE `_t_new` LIKE `t`"
    yield f"ALTER TABLE `_t_new` {alter.clause}, ALGORITHM=COPY"
    yield "ALTER TABLE `_t_new` AUTO_INCREMENT = 100"
    yield "CREATE TABLE `_t_chkpnt` (id int NOT NULL AUTO_INCREMENT PRIMARY KEY, watermark TEXT)"
    yield "CREATE TABLE `_spirit_sentinel` (id int NOT NULL PRIMARY KEY)"
    yield from _copy("_t_new", alter)
    yield "INSERT INTO `_t_chkpnt` (watermark) VALUES ('end'); ANALYZE TABLE `_t_new`"
    yield f"DROP TABLE `_spirit_sentinel`; DROP TABLE IF EXISTS `{old}`"
    yield f"{_apply_changes('_t_new', alter)}; RENAME TABLE `t` TO `{old}`, `_t_new` TO `t`"
    yield f"DROP TABLE IF EXISTS `{old}`; DROP TABLE IF EXISTS `_t_chkpnt`"


def lhm(db, alter, is_atomic=True):
    archive, mark = "lhma_2024_01_01_12_00_00_000_t", "/* large hadron migration */"
    yield f"{_create_in_full(db, 'lhmn_t')} {mark}"
    yield f"alter table `lhmn_t` {alter.clause} {mark}"
    yield from _create_triggers("lhmt_{}_t", "lhmn_t", alter)
    yield from _copy("lhmn_t", alter)
    if is_atomic:
        yield f"rename table `t` to `{archive}`, `lhmn_t` to `t` {mark}"
    else:
        yield f"alter table `t` rename `{archive}` {mark}"
        yield f"alter table `lhmn_t` rename `t` {mark}"
    yield from _drop_triggers("lhmt_{}_t")
    yield f"drop table if exists `{archive}`"


def vitess(db, alter, has_old_names=False):
    """The old table takes the shadow's name, and is then purged under one name after another."""
    if has_old_names:
        shadow = "_01234567_89ab_cdef_0123_456789abcdef_20240101120000_vrepl"
        states = [f"_vt_{s}_{_VITESS_ID}_20240101120000" for s in ("HOLD", "PURGE", "EVAC", "DROP")]
    else:
        kinds = ("vrp", "hld", "prg", "evc", "drp")
        shadow, *states = (f"_vt_{kind}_{_VITESS_ID}_20240101120000_" for kind in kinds)
    hold, purge, evacuate, drop = states
    yield _create_in_full(db, shadow)
    yield f"ALTER TABLE `{shadow}` {alter.clause}"
    yield from _copy(shadow, alter)
    yield f"CREATE TABLE IF NOT EXISTS `{hold}` (id INT PRIMARY KEY)"
    yield f"""{_apply_changes(shadow, alter)}; DROP TABLE `{hold}`;
        RENAME TABLE `t` TO `{hold}`, `{shadow}` TO `t`, `{hold}` TO `{shadow}`"""
    yield f"RENAME TABLE `{shadow}` TO `{purge}`"
    yield f"DELETE FROM `{purge}` LIMIT 50"
    yield f"RENAME TABLE `{purge}` TO `{evacuate}`"
    yield f"RENAME TABLE `{evacuate}` TO `{drop}`"
    yield f"DROP TABLE IF EXISTS `{drop}`"


TOOLS = {
    "gh-ost": gh_ost,
    "gh-ost two-step": functools.partial(gh_ost, is_atomic=False),
    "drop_swap": drop_swap,
    "spirit": spirit,
    "spirit dated": functools.partial(spirit, old="_t_old_20240101_120000"),
    "lhm": lhm,
    "lhm two-step": functools.partial(lhm, is_atomic=False),
    "vitess": vitess,
    "vitess old names": functools.partial(vitess, has_old_names=True),
}
