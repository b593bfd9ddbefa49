#pragma once

namespace tailrace {

// Makes every source, sink and format known. Call it once, before anything else.
void register_connectors();

}  // namespace tailrace
