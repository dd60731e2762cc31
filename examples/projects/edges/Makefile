# make                          builds the sources as written
# make NVCC="warpsmith nvcc"    builds them as warpsmith.plan.json rewrites them
# make tune                     refreshes that plan, on a GPU
NVCC ?= nvcc
FLAGS = -O3 -arch=sm_90 -Iinclude -I../..
OUT = out
SOURCES = src/main.cu src/smooth.cu src/edges.cu
OBJECTS = $(SOURCES:src/%.cu=$(OUT)/%.o)

$(OUT)/edges: $(OBJECTS)
	$(NVCC) $(FLAGS) $^ -o $@

$(OUT)/%.o: src/%.cu
	@mkdir -p $(OUT)
	$(NVCC) $(FLAGS) -MMD -MP -c $< -o $@

tune:
	$(MAKE) NVCC=nvcc OUT=$(OUT)/tuning
	warpsmith capture -o $(OUT)/tuning/capture -- $(OUT)/tuning/edges reps=1
	warpsmith optimize $(SOURCES) -o $(OUT)/tuning/optimized --capture $(OUT)/tuning/capture \
	  --plan warpsmith.plan.json -- $(FLAGS)

.PHONY: tune
-include $(OBJECTS:.o=.d)
