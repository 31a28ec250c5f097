#include "wrapper/project/origin.h"

#include <array>

#include "base/text.h"
#include "wrapper/project/git.h"

namespace tfkeep::wrapper {
namespace {

// Each text has $NAME$ for a variable, and | between several to try. One that names an unset variable is passed over.
struct CiSystem {
  std::string_view sign;  // A variable that it sets.
  std::string_view actor;
  std::string_view commit;
  std::string_view job_url;
};

constexpr auto kCiSystems = std::to_array<CiSystem>({
    {"GITHUB_RUN_ID", "$GITHUB_TRIGGERING_ACTOR$|$GITHUB_ACTOR$", "$GITHUB_SHA$",
     "$GITHUB_SERVER_URL$/$GITHUB_REPOSITORY$/actions/runs/$GITHUB_RUN_ID$"},
    {"GITHUB_ACTOR", "$GITHUB_ACTOR$", "$GITHUB_SHA$", ""},
    {"GITLAB_CI", "$GITLAB_USER_LOGIN$", "$CI_COMMIT_SHA$", "$CI_JOB_URL$"},
    {"ATLANTIS_TERRAFORM_VERSION", "$USER_NAME$", "$HEAD_COMMIT$", "$PULL_URL$"},
    {"BUILDKITE", "$BUILDKITE_BUILD_CREATOR_EMAIL$|$BUILDKITE_BUILD_CREATOR$", "$BUILDKITE_COMMIT$",
     "$BUILDKITE_BUILD_URL$"},
    {"CIRCLECI", "$CIRCLE_USERNAME$", "$CIRCLE_SHA1$", "$CIRCLE_BUILD_URL$"},
    {"JENKINS_URL", "$BUILD_USER_ID$|$CHANGE_AUTHOR$", "$GIT_COMMIT$", "$BUILD_URL$"},
    {"TF_BUILD", "$BUILD_REQUESTEDFOREMAIL$|$BUILD_REQUESTEDFOR$", "$BUILD_SOURCEVERSION$",
     "$SYSTEM_COLLECTIONURI$$SYSTEM_TEAMPROJECTID$/_build/results?buildId=$BUILD_BUILDID$"},
    {"BITBUCKET_BUILD_NUMBER", "$BITBUCKET_STEP_TRIGGERER_UUID$", "$BITBUCKET_COMMIT$",
     "https://bitbucket.org/$BITBUCKET_REPO_FULL_NAME$/pipelines/results/$BITBUCKET_BUILD_NUMBER$"},
});

std::string filled_in(std::string_view choices, const Environment& environment) {
  for (const std::string_view choice : split(choices, '|')) {
    std::optional<std::string> text = "";
    for (bool is_name = false; const std::string_view piece : split(choice, '$')) {
      const std::optional<std::string> value =
          std::exchange(is_name, !is_name) ? environment.get(piece) : std::string(piece);
      text = text && value ? std::optional(*text + *value) : std::nullopt;
    }
    if (text) return *text;
  }
  return "";
}

engine::Origin author_of(const Project& project) {
  const Environment& environment = project.host().environment;
  engine::Origin origin = origin_from(environment);
  // In CI, git's user is a robot.
  if (origin.actor.empty() && origin.job_url.empty() && !environment.in_ci())
    origin.actor = git::user(project.folder(), environment);
  return origin;
}

}  // namespace

engine::Origin origin_from(const Environment& environment) {
  engine::Origin origin{.actor = environment.get("TFKEEP_ACTOR").value_or(""),
                        .job_url = environment.get("TFKEEP_JOB_URL").value_or("")};
  for (const CiSystem& system : kCiSystems) {
    if (!environment.get(system.sign)) continue;
    origin.complete_with({.actor = filled_in(system.actor, environment),
                          .commit = filled_in(system.commit, environment),
                          .job_url = filled_in(system.job_url, environment)});
  }
  origin.job_url = engine::without_user(origin.job_url);
  return origin;
}

engine::Origin origin_of_run(const Project& project) {
  const Environment& environment = project.host().environment;
  engine::Origin origin = author_of(project);
  if (const std::optional<git::Status> status = git::status(project.folder(), environment);
      status && !status->commit.empty()) {
    origin.commit = status->commit;
    if (status->is_dirty) origin.tree = *status->is_dirty ? "dirty" : "clean";
  }
  origin.complete_with(engine::origin_in(project.working_directory(), environment));
  origin.readers.append_range(engine::dependencies_of_unit(project.folder()));
  return origin;
}

void record_author(const Project& project, State& state, const state::Version& version) {
  engine::Origin origin = author_of(project);
  origin.commit.clear();
  // The bytes may have been current already, and then the version is another's.
  const bool is_ours = version.who == user_at_host() &&
                       state.origin_of(version.id()).transform(&engine::Origin::is_empty).value_or(false);
  if (is_ours && !origin.is_empty())
    best_effort(state.put_origin(version.id(), origin));  // The version itself is saved.
}

}  // namespace tfkeep::wrapper
