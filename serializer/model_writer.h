// Writes a model in either form. Each throws ErrorKind::Save for what its form cannot hold.
//
// The script source and debug handles that are written are those in the parsed file, so read it
// with FileParts::Runnable to leave them out.
#pragma once

#include "serializer/byte_sink.h"
#include "serializer/snapshot.h"

namespace litevm {

// A zip's other records are carried over to a new zip as they are, unless `strips_debug`.
void write_zip_model(const Snapshot& snapshot, bool strips_debug, ByteSink& sink);

void write_flatbuffer_model(const Snapshot& snapshot, ByteSink& sink);

}  // namespace litevm
