#include "connectors/storage/s3/s3_uploads.h"

#include <fmt/core.h>

#include <pugixml.hpp>
#include <sstream>
#include <vector>

#include "base/text/text.h"

namespace tailrace {
namespace {

std::string completion_xml(std::span<const std::string> etags) {
  pugi::xml_document document;
  pugi::xml_node list = document.append_child("CompleteMultipartUpload");
  list.append_attribute("xmlns") = "http://s3.amazonaws.com/doc/2006-03-01/";
  for (std::size_t i = 0; i < etags.size(); ++i) {
    pugi::xml_node part = list.append_child("Part");
    part.append_child("PartNumber").text() = i + 1;
    part.append_child("ETag").text() = etags[i].c_str();
  }
  std::ostringstream text;
  document.save(text, "", pugi::format_raw);
  return text.str();
}

// Stores have no common code for a header that they do not know.
bool may_refuse_condition(const StoreReply& reply) {
  return reply.http.status == 501 ||
         (reply.http.status == 400 && !reply.refuses_login && !reply.is({"InvalidPart"}));
}

}  // namespace

std::string S3Uploads::begin(const std::string& key) {
  const StoreReply reply = client_.call({.action = "write",
                                         .method = "POST",
                                         .key = key,
                                         .query = {{"uploads", ""}},
                                         .headers = object_headers(key),
                                         .answer = "InitiateMultipartUploadResult"});
  std::string id = reply.xml().document_element().child_value("UploadId");
  if (id.empty()) {
    throw Error{fmt::format("cannot write {}: the store gave no upload id", client_.place_of(key)),
                Fix{"check that AWS_ENDPOINT is the bucket's S3 API"}};
  }
  // A try whose answer was lost may have made an upload too.
  if (reply.http.times_sent > 1) abort_all(key, id);
  return id;
}

std::string S3Uploads::send_part(const std::string& key, const std::string& id, std::size_t number,
                                 Bytes bytes) {
  StoreReply reply =
      client_.send({.action = "upload",
                    .method = "PUT",
                    .key = key,
                    .query = {{"partNumber", std::to_string(number + 1)}, {"uploadId", id}},
                    .body = bytes});
  if (reply.is({"NoSuchUpload"})) {
    throw UploadRemoved{
        fmt::format("the upload of {} was removed before it was committed", client_.place_of(key)),
        Fix{"let unfinished uploads live longer than min_checkpoint_frequency"}};
  }
  if (!reply.ok()) throw Error{reply.refusal};
  if (!reply.http.headers.contains("etag")) {
    throw Error{fmt::format("cannot upload {}: the store gave no ETag", client_.place_of(key)),
                Fix{"check that AWS_ENDPOINT is the bucket's S3 API"}};
  }
  return reply.http.headers["etag"];
}

std::string S3Uploads::ticket_of(const std::string& id,
                                 std::span<const std::string> receipts) const {
  std::string text = to_hex(id);
  for (const std::string& etag : receipts) text += " " + to_hex(etag);
  return text;
}

Uploads::Completion S3Uploads::complete(const std::string& key, const std::string& ticket) {
  std::vector<std::string> words;
  for (const std::string_view word : split(ticket, ' ')) {
    words.push_back(from_hex(word).value_or(""));
  }
  const std::string xml = completion_xml(std::span{words}.subspan(1));
  StoreRequest request{.action = "publish", .method = "POST", .key = key, .body = xml};
  request.query = {{"uploadId", words.front()}};
  request.headers = {{"content-type", "application/xml"}};
  request.answer = "CompleteMultipartUploadResult";
  Completion done{send_for_own_name(std::move(request))};
  done.is_spent =
      done.reply.http.status == 412 || done.reply.is({"PreconditionFailed", "NoSuchUpload",
                                                      "InvalidPart", "ConditionalRequestConflict"});
  return done;
}

// After a conflict, S3 asks for a new upload, of rows that we no longer have. But if the old one is
// still there, it can be completed without a condition.
StoreReply S3Uploads::send_for_own_name(StoreRequest request) {
  bool is_conflict = false;
  if (takes_conditions_) {
    request.headers["if-none-match"] = "*";
    StoreReply reply = client_.send(request);
    is_conflict = reply.is({"ConditionalRequestConflict"});
    if (!is_conflict && !may_refuse_condition(reply)) return reply;
    request.headers.erase("if-none-match");
  }
  if (client_.owner_of(request.key)) return StoreReply{HttpResponse{.status = 412}};
  StoreReply reply = client_.send(request);
  if (reply.ok() && !is_conflict) takes_conditions_ = false;
  return reply;
}

StoreRequest S3Uploads::listing(const std::string& prefix) {
  return {.action = "list the uploads in",
          .method = "GET",
          .query = {{"prefix", prefix}, {"uploads", ""}},
          .answer = "ListMultipartUploadsResult"};
}

void S3Uploads::abort(const std::string& key, const std::string& id) {
  const StoreReply reply = client_.send({.action = "abort the upload of",
                                         .method = "DELETE",
                                         .key = key,
                                         .query = {{"uploadId", id}}});
  if (!reply.ok() && !reply.is({"NoSuchUpload"})) throw Error{reply.refusal};
}

bool S3Uploads::abort_all(const std::string& key, std::string_view kept_id) {
  const pugi::xml_document uploads = client_.call(listing(key)).xml();
  bool found = false;
  for (const pugi::xml_node upload : uploads.document_element().children("Upload")) {
    const std::string id = upload.child_value("UploadId");
    if (upload.child_value("Key") != key || id == kept_id) continue;
    abort(key, id);
    found = true;
  }
  return found;
}

}  // namespace tailrace
