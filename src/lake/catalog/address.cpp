#include "lake/catalog/catalog.h"
