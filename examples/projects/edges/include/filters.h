// The steps of an edge detector, on grey images in device memory.
#pragma once

void smooth(const unsigned char *in, unsigned char *out, int width, int height);
void findEdges(const unsigned char *in, unsigned char *out, int width, int height);
