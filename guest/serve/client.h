/* The client. It plays the host's script of exchanges, and ends us at the first wrong reply. */
#ifndef WRONGPATH_CLIENT_H
#define WRONGPATH_CLIENT_H

#include <netinet/in.h>
#include <stdbool.h>

struct bpf_map;

enum transport { TCP, TCP_EACH_TIME, UDP };

struct client {
	enum transport transport;
	struct sockaddr_in server;
	unsigned int connections;
	bool has_headers;		/* lines up to a blank one follow each reply's start */
};

void start_client(const struct client *client);
/*
 * The next @count exchanges, in rounds: one request on each connection, and then their replies.
 * Returns a ring or perf buffer that a round has crowded, or NULL.
 */
const struct bpf_map *exchange(unsigned int count);

#endif
