/* The headers that generated kernels may include, as text. mk/embed.awk writes the table, from a list in
 * mk/libraries.mk. */
#pragma once

extern const char *const thc_embedded_names[], *const thc_embedded_texts[];
extern const int thc_embedded_count;
