#pragma once

#include "connectors/mysql/sink/dialect.h"
#include "copy/objects/object_names.h"

namespace tailrace::migrate {

// An object in the target's words and under its names. An event's statement disables it.
struct TranslatedObject {
  StoredObject copy;
  BodyNames names;
};

// Puts the source's objects into the target's words.
struct ObjectTranslator {
  const ObjectNames& names;
  // Null for objects that are the target's own.
  const mysql::Dialect* dialect = nullptr;
  Flavor from = Flavor::mariadb;
  Flavor to = Flavor::mariadb;
  std::string definer;  // Quoted. If it is given, it replaces every object's.

  // Throws Error if the target has no words for it.
  [[nodiscard]] TranslatedObject translate(const StoredObject& object) const;
};

// The same object with its statement's head spelled as a translation spells it, so that the two can
// be compared. A trigger is put on `object.table`.
[[nodiscard]] StoredObject respelled(const StoredObject& object, Flavor flavor);

}  // namespace tailrace::migrate
