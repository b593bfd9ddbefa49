#include "sql/bound_transform.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "sql/problem.h"
#include "sql/projection.h"

namespace tailrace {
namespace {

using sql::Expr;
using sql::Misfit;

class ListBinder {
 public:
  ListBinder(const TableFilter& filter, const Transform& transform, const sql::Scope& scope)
      : from_{scope.schema},
        filter_{filter},
        transform_{transform},
        scope_{scope},
        kept_{kept_columns(from_, filter)},
        stand_ins_(from_.columns.size()) {
    schema_ = {.name = from_.name,
               .version = from_.version,
               .flavor = from_.flavor,
               .is_query = transform.query.has_value()};
    scope_.screen = [this](std::size_t index, sql::Typed value) {
      return masked(index, std::move(value));
    };
  }
  ListBinder(const ListBinder&) = delete;
  ListBinder& operator=(const ListBinder&) = delete;

  void add_columns(bool is_previous, std::size_t offset = 0) {
    for (const std::size_t index : kept_)
      add_column(index, is_previous, from_.columns[index].name, offset);
  }

  void add(const sql::SelectItem& item) {
    const Expr& value = item.value;
    const bool is_previous = value.kind == Expr::Kind::previous;
    if (item.is_star) return add_columns(is_previous, value.offset);
    if (is_previous && value.text.empty())
      return append(previous_row(value), item.name, value.offset, true);
    if (is_column(value))
      return add_column(sql::find_column(value, scope_), is_previous, item.name, value.offset);
    append(sql::output_of(sql::bind(value, scope_), scope_), item.name, value.offset,
           value.depends_on_event());
    // A pseudonym takes the place of a key that is not selected, which would else be sent in clear.
    if (value.is_call("keyed_hash") && is_column(value.arguments[0]) && !value.depends_on_event()) {
      std::optional<std::size_t>& place = stand_ins_[sql::find_column(value.arguments[0], scope_)];
      if (!place) place = sources_.size() - 1;
    }
    std::ignore = value.has([&](const Expr& part) {
      if (!part.is_call("keyed_hash")) return false;
      for (const std::string& name : column_names_in(part)) {
        const std::optional<std::size_t> index = scope_.find(name);
        if (index && mask_of(*index))
          throw Misfit{part.offset, name + " is masked, so this would be a hash of its mask",
                       Fix{"leave out the mask, or this hash"}};
        hashed_.insert(name);
      }
      return false;
    });
  }

  void finish(BoundTransform& bound) {
    for (const std::size_t part : from_.key) {
      const std::optional<Mask> mask = mask_of(part);
      if (mask && mask != Mask::hash) {
        throw Error{fmt::format("mask_columns matches {}.{}, which is part of the table's key",
                                from_.name.text(), from_.columns[part].name),
                    Fix{"mask it with hash, which keeps rows apart, or narrow the pattern"}};
      }
      if (!stand_ins_[part]) {
        require_unhashed(part);
        std::string name = from_.columns[part].name;
        while (names_.contains(fold_case(name))) name.insert(0, "_");
        add_column(part, false, name, 0);
        schema_.columns.back().is_hidden = true;
      }
      schema_.key.push_back(stand_ins_[part].value());
      schema_.columns[schema_.key.back()].declared.is_nullable = false;
    }
    bound.schema = std::make_shared<const TableSchema>(std::move(schema_));
    bound.sources = std::move(sources_);
  }

 private:
  void require_unhashed(std::size_t part) const {
    for (const std::string& name : hashed_) {
      if (scope_.find(name) != part) continue;
      throw Error{
          fmt::format("the query hashes {}, which the message's key would show as it is", name),
          Fix{fmt::format("also select keyed_hash({}), which then becomes the key", name)}};
    }
  }

  static bool is_column(const Expr& value) {
    return value.kind == Expr::Kind::previous ||
           (value.kind == Expr::Kind::column && !value.depends_on_event());
  }

  [[nodiscard]] std::optional<Mask> mask_of(std::size_t index) const {
    return filter_.mask_of(from_.name, from_.columns[index].name);
  }

  [[nodiscard]] sql::Typed masked(std::size_t index, sql::Typed value) const {
    const std::optional<Mask> mask = mask_of(index);
    if (mask == Mask::exclude) {
      throw Misfit{value.offset, "exclude_columns matches this column",
                   Fix{"leave it out of the query, or out of that option"}};
    }
    if (mask == Mask::null) value.eval = [](const sql::Frame&) { return Value{}; };
    if (mask == Mask::hash) return sql::keyed_hash(value, scope_);
    return mask == Mask::last4 ? sql::last_four(value, scope_) : value;
  }

  void add_column(std::size_t index, bool is_previous, const std::string& name,
                  std::size_t offset) {
    const std::optional<Mask> mask = mask_of(index);
    sql::Output output{from_.columns[index]};
    if (mask) {
      sql::Typed value = sql::column_value(index, is_previous, {}, scope_);
      value.offset = offset;
      value = masked(index, std::move(value));
      output = mask == Mask::null ? sql::Output{output.column, value.eval}
                                  : sql::output_of(value, scope_);
      // A default is a value too.
      output.column.declared.unlogged.default_value.reset();
    } else if (is_previous) {
      output.eval = [index](const sql::Frame& frame) {
        return frame.previous.empty() ? Value{} : frame.previous[index];
      };
    }
    output.column.declared.is_nullable =
        from_.columns[index].declared.is_nullable || is_previous || mask == Mask::null;
    append(std::move(output), name, offset, is_previous);
    sources_.back().column = index;
    if (!is_previous) stand_ins_[index] = sources_.size() - 1;
  }

  void append(sql::Output output, const std::string& name, std::size_t offset, bool is_of_event) {
    if (!names_.insert(fold_case(name)).second)
      throw Misfit{offset, "the query has two columns named " + name,
                   Fix{"give one another name with AS"}};
    output.column.name = name;
    output.column.is_of_event = is_of_event;
    schema_.columns.push_back(std::move(output.column));
    sources_.push_back({0, std::move(output.eval)});
  }

  [[nodiscard]] sql::Output previous_row(const Expr& value) const {
    if (!transform_.json_writer) {
      throw Misfit{value.offset, "this sink cannot take cdc_prev as a whole",
                   Fix{"name its columns, as in (cdc_prev).price"}};
    }
    ListBinder inner{filter_, transform_, scope_};
    inner.add_columns(false);
    BoundTransform row;
    inner.finish(row);
    return {{.type = ColumnType::json, .declared = {.type = "json"}},
            [row, write = transform_.json_writer(row.schema),
             values = std::vector<Value>(row.sources.size()), out = std::make_shared<Buffer>(),
             &dialect = scope_.dialect](const sql::Frame& frame) mutable {
              if (frame.previous.empty()) return Value{};
              for (std::size_t i = 0; i < values.size(); ++i) {
                const auto& [column, eval] = row.sources[i];
                values[i] = eval ? eval({frame.previous}) : frame.previous[column];
              }
              out->clear();
              write(*out, values);
              return dialect.keep(out->view());
            }};
  }

  const TableSchema& from_;
  const TableFilter& filter_;
  const Transform& transform_;
  sql::Scope scope_;
  std::vector<std::size_t> kept_;
  std::vector<std::optional<std::size_t>> stand_ins_;  // For each column: where it is selected.
  std::set<std::string> names_;
  std::set<std::string> hashed_;
  TableSchema schema_;
  std::vector<BoundTransform::Source> sources_;
};

void pointing_into(std::string_view text, std::string_view role,
                   const std::function<void()>& bind) {
  try {
    bind();
  } catch (const Misfit& misfit) {
    sql::Problem problem{text.data() + misfit.offset, misfit.cause, misfit.fix};
    problem.plain = text;
    const UsageError error = sql::to_error(problem, text, role, "");
    throw Error{error.what(), error.fix()};
  }
}

}  // namespace

BoundTransform bind_transform(SchemaPtr schema, const TableFilter& filter,
                              const Transform& transform, const sql::Scope& scope) {
  BoundTransform bound{.from = std::move(schema),
                       .is_of_events = transform.asks_for_events(),
                       .dialect = &scope.dialect};
  if (const Expr* predicate = transform.predicate_of(scope.schema.name)) {
    pointing_into(transform.predicates_text, "the predicate", [&] {
      for (const std::string& name : column_names_in(*predicate)) {
        if (scope.find(name)) continue;
        throw Error{fmt::format("{} has no column {}, which its predicate names",
                                scope.schema.name.text(), name),
                    Fix{fmt::format("check its spelling; or give that table a predicate of its "
                                    "own, as in {}: TRUE; or leave it out with exclude_tables",
                                    scope.schema.name.table)}};
      }
      bound.conditions.push_back(sql::bind_condition(*predicate, scope));
    });
  }
  ListBinder list{filter, transform, scope};
  pointing_into(transform.query_text, "the query", [&] {
    if (!transform.query) return list.add_columns(false);
    for (const sql::SelectItem& item : transform.query->list) list.add(item);
    if (const std::optional<Expr>& where = transform.query->where)
      bound.conditions.push_back(sql::bind_condition(*where, scope));
  });
  list.finish(bound);
  return bound;
}

}  // namespace tailrace
