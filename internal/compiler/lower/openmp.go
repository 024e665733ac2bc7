package lower

import (
	"strings"

	"github.com/zeoffload/zeoffload/internal/compiler/ir"
)

// ompRoutine emits one function of OpenMP's device runtime, without a branch,
// and returns its result or nil. Each team has one thread, which makes many of
// them constants; the others are in cgen/openmp.h.
type ompRoutine func(f *function, args []*ir.Value) *ir.Value

// openMPImport recognises the functions of OpenMP's device runtime.
func (f *function) openMPImport(name string) (supplied, bool) {
	routine := ompRoutines[name]
	if routine == nil {
		return supplied{}, false
	}
	f.needSerialGroups("calls of OpenMP's runtime")
	return supplied{body: func(f *function, _ []*ir.Value) *ir.Value { return routine(f, f.Func.Params()) }}, true
}

// ompArg is the call's argument number i.
func ompArg(i int, t ir.Type) ompRoutine {
	return func(f *function, args []*ir.Value) *ir.Value {
		if i >= len(args) {
			refuse("a function of OpenMP's runtime is declared with too few parameters")
		}
		if args[i].Type.IsInt() && t.IsInt() {
			return f.resize(args[i], t, true)
		}
		return f.as(t, args[i])
	}
}

func ompConstant(t ir.Type, n int64) ompRoutine {
	return func(*function, []*ir.Value) *ir.Value { return ir.Signed(t, n) }
}

// ompCall is zx_omp_name in cgen/openmp.h.
func ompCall(name string, result ir.Type, operands ...ompRoutine) ompRoutine {
	return func(f *function, args []*ir.Value) *ir.Value {
		values := make([]*ir.Value, len(operands))
		for i, operand := range operands {
			values[i] = operand(f, args)
		}
		return f.Named(ir.OpenMP, name, result, values...)
	}
}

var ompRoutines = map[string]ompRoutine{}

// addOpenMP takes names that are separated by spaces.
func addOpenMP(prefix, names string, routine ompRoutine) {
	for name := range strings.FieldsSeq(names) {
		ompRoutines[prefix+name] = routine
	}
}

func init() {
	addOpenMPConstructs()
	addOpenMPTasks()
	addOpenMPMemory()
	addOpenMPQueries()
	addOpenMPBare()
}

func ompPointer(i int) ompRoutine { return ompArg(i, ir.Ptr) }
func ompInt(i int) ompRoutine     { return ompArg(i, ir.I32) }
func ompLong(i int) ompRoutine    { return ompArg(i, ir.I64) }

var ompZero, ompOne = ompConstant(ir.I32, 0), ompConstant(ir.I32, 1)

func addOpenMPConstructs() {
	add := func(names string, routine ompRoutine) { addOpenMP("__kmpc_", names, routine) }
	add("target_init", ompCall("begin_kernel", ir.I32, ompPointer(1)))
	add("target_deinit", ompCall("end_kernel", ir.Void))
	add("parallel_51 parallel_60", ompCall("parallel", ir.Void, ompPointer(5), ompPointer(7), ompLong(8)))

	// A thread that is alone waits for nobody, is always chosen, and holds its team's reduction.
	add(`barrier barrier_simple_spmd barrier_simple_generic aligned_barrier syncwarp ordered end_ordered
		end_single end_master end_masked copyprivate scope end_scope doacross_init doacross_wait doacross_post doacross_fini
		for_static_fini distribute_static_fini dispatch_deinit nvptx_end_reduce_nowait
		push_num_threads push_num_threads_strict push_proc_bind push_num_teams push_num_teams_51 set_thread_limit
		global_thread_num get_hardware_thread_id_in_block reduction_get_fixed_buffer`, ompZero)
	add("single master get_hardware_num_threads_in_block get_warp_size warp_active_thread_mask nvptx_parallel_reduce_nowait_v2", ompOne)
	add("masked", func(f *function, x []*ir.Value) *ir.Value { return f.DoImm(ir.Eq, ompInt(2)(f, x), 0) })
	add("shuffle_int32 shuffle_int64", ompLong(0))
	add("get_hardware_num_blocks", ompCall("teams", ir.I32))
	add("nvptx_teams_reduce_nowait_v2 gpu_xteam_reduce_nowait", ompCall("reduce_teams", ir.I32))
	// Only the wrappers for a generic kernel's other threads call this.
	add("get_shared_variables", ompZero)
	// Cancellation is off, as omp_get_cancellation says.
	add("cancel cancellationpoint cancel_barrier", ompZero)

	add("flush", func(f *function, _ []*ir.Value) *ir.Value { return f.Emit(ir.Fence, ir.Void) })
	add("critical critical_with_hint", ompCall("acquire", ir.Void, ompPointer(2)))
	add("end_critical", ompCall("release", ir.Void, ompPointer(2)))

	for suffix, bytes := range map[string]int64{"4": 4, "4u": 4, "8": 8, "8u": 8} {
		size := ompConstant(ir.I32, bytes)
		loop := ompCall("static_loop", ir.Void, size, ompInt(2), ompPointer(3), ompPointer(4), ompPointer(5), ompPointer(6), ompLong(8))
		add("for_static_init_"+suffix+" distribute_static_init_"+suffix, loop)
		add("dispatch_init_"+suffix, ompCall("dispatch", ir.Void, ompLong(3), ompLong(4), ompLong(5)))
		add("dispatch_next_"+suffix, ompCall("next_chunk", ir.I32, size, ompPointer(2), ompPointer(3), ompPointer(4), ompPointer(5)))
		add("dispatch_fini_"+suffix, ompZero)
	}
}

func addOpenMPTasks() {
	add := func(names string, routine ompRoutine) { addOpenMP("__kmpc_", names, routine) }
	add("omp_task_alloc omp_target_task_alloc", ompCall("new_task", ir.Ptr, ompInt(2), ompLong(3), ompLong(4), ompPointer(5)))
	add("omp_task omp_task_with_deps", ompCall("run_task", ir.I32, ompPointer(2)))
	add("omp_task_begin_if0", ompCall("begin_task", ir.Void, ompPointer(2)))
	add("omp_task_complete_if0", ompCall("end_task", ir.Void, ompPointer(2)))
	loop := func(strict, duplicate ompRoutine) ompRoutine {
		return ompCall("task_loop", ir.Void, ompPointer(2), ompPointer(4), ompPointer(5), ompLong(6), ompInt(8), ompLong(9), strict, duplicate)
	}
	add("taskloop", loop(ompZero, ompPointer(10)))
	add("taskloop_5", loop(ompInt(10), ompPointer(11)))
	// Every earlier task has ended, and so tasks reduce straight into the original.
	add(`omp_taskwait omp_taskwait_deps_51 omp_wait_deps omp_taskyield taskgroup end_taskgroup omp_reg_task_with_affinity
		taskred_init taskred_modifier_init task_reduction_modifier_fini`, ompZero)
	add("task_reduction_get_th_data", ompPointer(2))
}

func addOpenMPMemory() {
	add := func(names string, routine ompRoutine) { addOpenMP("", names, routine) }
	one := ompConstant(ir.I64, 1)
	add("__kmpc_alloc_shared", ompCall("need", ir.Ptr, ompLong(0)))
	add("__kmpc_free_shared", ompCall("free_shared", ir.Void, ompPointer(0)))
	add("__kmpc_alloc", ompCall("alloc", ir.Ptr, one, one, ompLong(1), ompLong(2), ompZero))
	add("__kmpc_aligned_alloc", ompCall("alloc", ir.Ptr, ompLong(1), one, ompLong(2), ompLong(3), ompZero))
	add("__kmpc_free", ompCall("free", ir.Void, ompPointer(1)))
	add("omp_alloc", ompCall("alloc", ir.Ptr, one, one, ompLong(0), ompLong(1), ompZero))
	add("omp_aligned_alloc", ompCall("alloc", ir.Ptr, ompLong(0), one, ompLong(1), ompLong(2), ompZero))
	add("omp_calloc", ompCall("alloc", ir.Ptr, one, ompLong(0), ompLong(1), ompLong(2), ompOne))
	add("omp_aligned_calloc", ompCall("alloc", ir.Ptr, ompLong(0), ompLong(1), ompLong(2), ompLong(3), ompOne))
	add("omp_realloc", ompCall("realloc", ir.Ptr, ompPointer(0), ompLong(1), ompLong(2)))
	add("omp_free", ompCall("free", ir.Void, ompPointer(0)))
	add("__kmpc_init_allocator", ompCall("new_allocator", ir.I64, ompInt(2), ompPointer(3)))
	add("omp_init_allocator", ompCall("new_allocator", ir.I64, ompInt(1), ompPointer(2)))
	add("__kmpc_destroy_allocator omp_destroy_allocator", ompZero)
	add("omp_get_default_allocator", ompCall("allocator", ir.I32))
	add("omp_set_default_allocator", ompCall("set_allocator", ir.Void, ompInt(0)))
	add("__kmpc_get_dynamic_shared llvm_omp_target_dynamic_shared_alloc llvm_omp_get_dynamic_shared", ompCall("dynamic_memory", ir.Ptr))
	add("__llvm_omp_indirect_call_lookup", ompCall("counterpart_of", ir.Ptr, ompPointer(0)))

	add("omp_init_lock omp_init_lock_with_hint omp_init_nest_lock omp_init_nest_lock_with_hint", func(f *function, x []*ir.Value) *ir.Value {
		return f.Store(ompPointer(0)(f, x), ir.Bits(ir.I64, 0))
	})
	add("omp_destroy_lock omp_destroy_nest_lock", ompZero)
	for _, nest := range []string{"", "_nest"} {
		add("omp_set"+nest+"_lock", ompCall("acquire"+nest, ir.Void, ompPointer(0)))
		add("omp_unset"+nest+"_lock", ompCall("release"+nest, ir.Void, ompPointer(0)))
		add("omp_test"+nest+"_lock", ompCall("try"+nest, ir.I32, ompPointer(0)))
	}
}

func addOpenMPQueries() {
	add := func(names string, routine ompRoutine) { addOpenMP("omp_", names, routine) }
	add(`get_thread_num in_parallel get_active_level get_dynamic get_nested get_cancellation get_max_task_priority
		get_proc_bind get_num_places get_place_num_procs get_partition_num_places is_initial_device`, ompZero)
	add("get_num_threads get_max_threads get_thread_limit get_teams_thread_limit get_max_active_levels get_supported_active_levels", ompOne)
	add("get_place_num", ompConstant(ir.I32, -1))
	// These ask for what the device can't give, or list places, of which it has none.
	add(`set_num_threads set_dynamic set_nested set_max_active_levels set_num_teams set_teams_thread_limit
		get_place_proc_ids get_partition_place_nums`, ompZero)
	for names, function := range map[string]string{
		"get_team_num": "team", "get_num_teams": "teams", "get_max_teams": "most_teams", "get_level": "level", "in_final": "is_final",
		"in_explicit_task": "is_explicit", "get_device_num": "device", "get_num_devices get_initial_device": "devices",
		"get_default_device": "default_device", "get_num_procs": "cores",
	} {
		add(names, ompCall(function, ir.I32))
	}
	add("set_default_device", ompCall("set_default_device", ir.Void, ompInt(0)))
	add("get_ancestor_thread_num", ompCall("at_level", ir.I32, ompInt(0), ompZero))
	add("get_team_size", ompCall("at_level", ir.I32, ompInt(0), ompOne))
	add("set_schedule", ompCall("set_schedule", ir.Void, ompInt(0), ompInt(1)))
	add("get_schedule", ompCall("schedule", ir.Void, ompPointer(0), ompPointer(1)))
	add("get_wtime", ompCall("time", ir.F64))
	add("get_wtick", ompCall("tick", ir.F64))
}

// addOpenMPBare adds ompx.h, for ompx_bare kernels. Their threads are work-items.
func addOpenMPBare() {
	for name, fact := range map[string]ir.Fact{"thread_id": ir.LocalID, "block_id": ir.GroupID, "block_dim": ir.GroupSize, "grid_dim": ir.GroupCount} {
		addOpenMP("ompx_", name, func(f *function, x []*ir.Value) *ir.Value {
			dimension := ompInt(0)(f, x)
			answer := f.Query(fact, 0)
			for d := 1; d < 3; d++ {
				answer = f.Do(ir.Select, f.DoImm(ir.Eq, dimension, uint64(d)), f.Query(fact, d), answer)
			}
			return answer
		})
	}
	addOpenMP("ompx_", "sync_block sync_block_acq_rel sync_block_divergent", func(f *function, _ []*ir.Value) *ir.Value {
		return f.Emit(ir.Barrier, ir.Void)
	})
}
