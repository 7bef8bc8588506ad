// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "tools/sources/address.h"

#include <arpa/inet.h>
#include <string.h>

#include "tools/base/text.h"

struct address_text address_text(const struct address *address, unsigned int usual_port)
{
	/* A GID is written as an IPv6 address is, and lies where that does; a P_Key is no port. */
	unsigned int port = address->family == AF_IB ? 0 : ntohs(address->port);
	/* RoCE's GID for an IPv4 address ends in that. */
	bool is_mapped = address->family == AF_IB &&
			 IN6_IS_ADDR_V4MAPPED((const struct in6_addr *)&address->rest[1]);
	bool is_short = address->family == AF_INET || is_mapped;
	struct address_text text = {};
	char host[INET6_ADDRSTRLEN];

	if (address->family == FAMILY_LID)
		text_format(text.text, sizeof(text.text), "lid:%u", address->rest[0]);
	if (!is_short && address->family != AF_INET6 && address->family != AF_IB)
		return text;
	inet_ntop(is_short ? AF_INET : AF_INET6, &address->rest[is_mapped ? 4 : !is_short], host,
		  sizeof(host));
	if (!port || port == usual_port)
		text_copy(text.text, sizeof(text.text), host);
	else
		text_format(text.text, sizeof(text.text), is_short ? "%s:%u" : "[%s]:%u", host,
			    port);
	return text;
}

struct address address_parse(const char *host, unsigned int port)
{
	struct address address = { .port = htons(port) };
	char bare[INET6_ADDRSTRLEN];

	text_format(bare, sizeof(bare), "%.*s", (int)strcspn(host, "%"), host);
	if (inet_pton(AF_INET, bare, &address.rest[0]) > 0)
		address.family = AF_INET;
	else if (inet_pton(AF_INET6, bare, &address.rest[1]) > 0)
		address.family = AF_INET6;
	return address;
}
