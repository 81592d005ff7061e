#pragma once

#define EXPORTED __attribute__((visibility("default")))
