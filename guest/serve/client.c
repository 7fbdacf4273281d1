#include "client.h"

#include <netinet/tcp.h>
#include <string.h>
#include <unistd.h>

#include "buffers.h"
#include "util.h"

#define SCRIPT_FILE "/job/script"
#define TEXTS_FILE "/job/texts"

enum { MAX_HEADER_BYTES = 4096 };

/* In the file of texts. */
struct text {
	uint32_t offset, bytes;
};

/* A request or a reply may be empty. */
static const struct exchange {
	struct text request, start, body;
} *script;

static struct client self;
static const char *texts;
static unsigned int played;
static int *sockets;
static char *reply;

static int connect_to_server(void)
{
	int fd = MUST(socket(AF_INET, self.transport == UDP ? SOCK_DGRAM : SOCK_STREAM, 0));

	if (self.transport != UDP)
		MUST(setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){ 1 }, sizeof(int)));
	if (connect(fd, (struct sockaddr *)&self.server, sizeof(self.server)))
		die("cannot connect to the server: %m");
	return fd;
}

void start_client(const struct client *client)
{
	size_t bytes;

	self = *client;
	script = (void *)read_file(SCRIPT_FILE, NULL);
	texts = read_file(TEXTS_FILE, &bytes);
	reply = allocate(bytes + MAX_HEADER_BYTES);
	sockets = allocate(self.connections * sizeof(*sockets));
	for (unsigned int i = 0; i < self.connections && self.transport != TCP_EACH_TIME; i++)
		sockets[i] = connect_to_server();
}

static void send_request(int fd, struct text request)
{
	for (size_t done = 0; done < request.bytes;)
		done += MUST(send(fd, texts + request.offset + done, request.bytes - done, MSG_NOSIGNAL));
}

/* Returns how much of the reply there now is. */
static size_t receive(int fd, size_t got, size_t room)
{
	ssize_t more = recv(fd, reply + got, room - got, 0);

	if (more < 0)
		die("the server gave no whole reply: %m");
	if (!more)
		die("the server closed the connection after %zu bytes of a reply", got);
	return got + more;
}

static void expect(size_t at, size_t got, struct text text)
{
	size_t bytes = got - at < text.bytes ? got - at : text.bytes;

	if (memcmp(reply + at, texts + text.offset, bytes))
		die("the server gave a wrong reply, which starts: %.*s", got < 40 ? (int)got : 40, reply);
}

static void check_reply(int fd, const struct exchange *due)
{
	size_t got = 0, body = due->start.bytes, room = body + due->body.bytes;
	const char *blank = NULL;

	while (self.has_headers && !blank) {
		if (got >= MAX_HEADER_BYTES)
			die("the server's headers do not end");
		got = receive(fd, got, MAX_HEADER_BYTES + due->body.bytes);
		expect(0, got, due->start);
		blank = memmem(reply, got, "\r\n\r\n", 4);
	}
	if (blank) {
		body = blank + 4 - reply;
		room = body + due->body.bytes;
	}
	while (got < room) {
		got = receive(fd, got, room);
		expect(0, got, due->start);
	}
	if (got > room)
		die("the server's reply is %zu bytes too long", got - room);
	expect(body, got, due->body);
}

const struct bpf_map *exchange(unsigned int count)
{
	const struct bpf_map *crowded = NULL;

	for (unsigned int end = played + count; played < end; played += self.connections) {
		for (unsigned int i = 0; i < self.connections; i++) {
			if (self.transport == TCP_EACH_TIME)
				sockets[i] = connect_to_server();
			send_request(sockets[i], script[played + i].request);
		}
		for (unsigned int i = 0; i < self.connections; i++) {
			check_reply(sockets[i], &script[played + i]);
			if (self.transport == TCP_EACH_TIME)
				close(sockets[i]);
		}
		crowded = discard_records() ?: crowded;
	}
	return crowded;
}
