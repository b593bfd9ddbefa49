// expressions URL DATABASE TABLE
//
// Reads an expression from each line of its input, and prints a JSON line for it: why it is
// refused, or the declared type of its result and the message that it gives for each row.
#include <boost/json.hpp>
#include <iostream>

#include "feed/selector.h"
#include "format/json/json_encoder.h"

namespace tailrace {

SourceType mysql_source_type();

namespace {

namespace json = boost::json;

json::object results_of(Selector& selector, Chunk& chunk) {
  Projection projection = selector.projection_for(chunk.schema);
  const auto encoder = make_json_encoder(projection.schema(), "", {.envelope = Envelope::bare});
  json::array messages;
  chunk.rewind();
  while (const std::optional<Row> row = chunk.next()) {
    try {
      Buffer out;
      encoder->append_value(out, projection.apply({.schema = chunk.schema, .after = *row}), {});
      messages.emplace_back(out.view());
    } catch (const DecodeError& error) {
      messages.emplace_back(json::object{{"error", error.what()}});
    }
  }
  return {{"type", projection.schema()->columns[0].declared.type}, {"messages", messages}};
}

void print_results(std::span<char*> arguments) {
  const std::unique_ptr<Source> source = mysql_source_type().open(arguments[1], {});
  const TableFilter filter;
  const std::unique_ptr<Chunk> chunk =
      source->scanner(filter, {})
          ->read({.table = {arguments[2], arguments[3]}, .rows = max_chunk_rows}, [](auto) {});
  FeedOptions options;
  Checkpoint state;
  Selector selector{options, filter, state, *source};
  for (std::string line; std::getline(std::cin, line);) {
    try {
      options.transform.query_text = "SELECT " + line + " AS v FROM t";
      options.transform.query = parse_query(options.transform.query_text);
      std::cout << results_of(selector, *chunk) << '\n';
    } catch (const Error& error) {
      std::cout << json::object{{"refusal", error.what()}} << '\n';
    }
  }
}

}  // namespace
}  // namespace tailrace

int main(int count, char** arguments) {
  tailrace::print_results({arguments, static_cast<std::size_t>(count)});
}
