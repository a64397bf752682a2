// Lets a run stop its cases, clean up and report what has finished before a signal ends it.
#pragma once

namespace crosswire {

// From now on SIGINT, SIGTERM, SIGHUP and SIGPIPE are only noted, unless they were being ignored.
void defer_interrupts();

// The noted signal, or 0.
int pending_interrupt();

// Blocks until `fd` can be read. False if an interrupt or the time limit came first.
bool wait_until_readable(int fd, double seconds);

// Ends the process by the noted signal, if there is one, as its parent expects. Otherwise
// signals have their usual effect again.
void deliver_interrupt();

}  // namespace crosswire
