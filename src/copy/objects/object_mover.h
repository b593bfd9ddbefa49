#pragma once

#include "copy/live_check.h"
#include "copy/objects/target_objects.h"

// Why no trigger or event of ours acts on the target before the cutover stands:
//
//   1. Views, routines and sequences do nothing by themselves, and events are made disabled. All
//      of these are made, and kept up to date, while the copy follows.
//   2. A trigger is rehearsed on an empty table, and made only once the feed has stopped. It is in
//      the ledger before that, and no feed starts before the ledger's triggers have been dropped.
//   3. Events are enabled after the cutover has been recorded, when no feed will ever start.
namespace tailrace::migrate {

// Moves the views, routines, triggers, events and sequences of a copy whose feed runs. Used from
// one thread. After any Error it can go on.
class ObjectMover {
 public:
  // The references outlive it.
  ObjectMover(const CopyOptions& options, const mysql::ServerAddress& source, std::uint64_t job_id,
              PositionWaiters& waiters, std::stop_token stop);

  // Brings the target to what the source has now, and rehearses the triggers. Throws WrongTarget
  // for what cannot be moved. Returns why the cutover has to wait, if it has to.
  [[nodiscard]] std::optional<Error> prepare();
  // The same, but within some seconds of the last call it only repeats its answer.
  [[nodiscard]] std::optional<Error> stay_prepared();

  // With writes stopped, after `prepare`: takes over any change since, and the sequences'
  // positions.
  void finish(Deadline deadline);
  // After `finish`, and once the feed has stopped. If it throws, call `withdraw_objects`.
  void create_triggers(Deadline deadline);

 private:
  [[nodiscard]] std::optional<Error> bring_over(ObjectPlan plan);
  void remove_unwanted(TargetObjects& target);
  void create_views(TargetObjects& target);
  void rehearse_triggers(TargetObjects& target);
  void within(Deadline deadline, const std::function<void()>& work);

  const CopyOptions& options_;
  const mysql::ServerAddress& address_;
  std::uint64_t job_id_;
  PositionWaiters& waiters_;
  std::stop_token stop_;

  // Opened by `prepare`, so that the pause has no login in it.
  std::optional<ObjectSession> session_;
  std::optional<SourceObjects> source_;
  ObjectPlan plan_;
  std::string planned_;                         // Stands for the source's objects in `plan_`.
  std::map<TableName, std::string> rehearsed_;  // Stands for a table and its triggers.
  std::optional<Error> blocker_;
  std::optional<Error> obstacle_;
  Deadline next_look_;
};

}  // namespace tailrace::migrate
