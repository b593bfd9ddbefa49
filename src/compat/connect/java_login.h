#pragma once

#include "base/settings/properties.h"
#include "connectors/kafka/client/client.h"

// A Java client's SASL settings, in our words.
namespace tailrace::migrate {

// `name="value"` in a JAAS login module's options. Empty if it is not there.
[[nodiscard]] std::string jaas_option(std::string_view config, const std::string& name);

// The sink's parameters for a login by token, with `sasl_mechanism`. None for another login.
// `file` is for messages. Throws Error.
[[nodiscard]] kafka::Config token_parameters(const Properties& java, const std::string& file);

// Puts Java's settings in the place of librdkafka's own for a password or for OIDC.
void spell_login_for_java(Properties& properties);

}  // namespace tailrace::migrate
