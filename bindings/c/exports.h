/* What the Go files see of C. cgo declares each export again from its Go signature, so the compiler holds the two to
 * each other. Go has no const, and these names put it back. */
#include "throng.h"

typedef const char const_char;
typedef const void const_void;
typedef const throng_config const_config;
typedef const throng_entity_config const_entity_config;
typedef const throng_entity_id const_entity_id;
typedef const throng_event const_event;
typedef const throng_link_config const_link_config;
typedef const throng_network_config const_network_config;
typedef const throng_node const_node;
typedef const throng_peer_id const_peer_id;
typedef const throng_pose const_pose;
typedef const throng_replica const_replica;

void keep_error(const char *message, size_t size);
void *add_block(uintptr_t *chain, size_t size);
void free_blocks(uintptr_t chain);
uint64_t count_blocks(void);
