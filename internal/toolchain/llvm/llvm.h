/* Declares the part of LLVM's C API that the plugin calls. The API is stable, and the functions are resolved
 * in the clang that loads the plugin, so building the plugin needs neither LLVM's headers nor its library. */
#ifndef ZEOFFLOAD_LLVM_H
#define ZEOFFLOAD_LLVM_H

#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>

typedef struct LLVMOpaque *Ref; /* any of LLVM's handles */

void LLVMGetVersion(unsigned *major, unsigned *minor, unsigned *patch);
void LLVMDisposeMessage(char *message);
void LLVMParseCommandLineOptions(int count, char **args, const char *overview);

/* Modules */
Ref LLVMGetModuleContext(Ref module);
const char *LLVMGetTarget(Ref module);
Ref LLVMGetModuleDataLayout(Ref module);
Ref LLVMGetModuleFlag(Ref module, const char *key, size_t length);
Ref LLVMGetFirstFunction(Ref module), LLVMGetNextFunction(Ref function);
Ref LLVMGetFirstGlobal(Ref module), LLVMGetNextGlobal(Ref variable);
Ref LLVMGetFirstGlobalAlias(Ref module), LLVMGetNextGlobalAlias(Ref alias);
Ref LLVMGetNamedFunction(Ref module, const char *name), LLVMGetNamedGlobal(Ref module, const char *name);
Ref LLVMAddFunction(Ref module, const char *name, Ref type);
Ref LLVMAddGlobalInAddressSpace(Ref module, Ref type, const char *name, unsigned space);
int LLVMStripModuleDebugInfo(Ref module);
char *LLVMPrintModuleToString(Ref module);

/* Passes and code generation */
Ref LLVMCreatePassBuilderOptions(void);
void LLVMDisposePassBuilderOptions(Ref options);
void LLVMPassBuilderOptionsSetLoopVectorization(Ref options, int on);
void LLVMPassBuilderOptionsSetSLPVectorization(Ref options, int on);
Ref LLVMRunPasses(Ref module, const char *passes, Ref machine, Ref options);
Ref LLVMRunPassesOnFunction(Ref function, const char *passes, Ref machine, Ref options);
char *LLVMGetErrorMessage(Ref error);
void LLVMDisposeErrorMessage(char *message);
int LLVMTargetMachineEmitToMemoryBuffer(Ref machine, Ref module, int kind, char **message, Ref *buffer);
const char *LLVMGetBufferStart(Ref buffer);
size_t LLVMGetBufferSize(Ref buffer);
void LLVMDisposeMemoryBuffer(Ref buffer);

/* Types */
int LLVMGetTypeKind(Ref type);
Ref LLVMVoidTypeInContext(Ref context);
Ref LLVMIntTypeInContext(Ref context, unsigned bits);
Ref LLVMPointerTypeInContext(Ref context, unsigned space);
Ref LLVMFloatTypeInContext(Ref context), LLVMDoubleTypeInContext(Ref context);
Ref LLVMArrayType2(Ref element, uint64_t length), LLVMGetElementType(Ref type);
uint64_t LLVMGetArrayLength2(Ref type);
Ref LLVMStructTypeInContext(Ref context, Ref *members, unsigned count, int packed);
unsigned LLVMCountStructElementTypes(Ref type);
void LLVMGetStructElementTypes(Ref type, Ref *members);
Ref LLVMFunctionType(Ref result, Ref *params, unsigned count, int variadic), LLVMGetReturnType(Ref type);
unsigned LLVMCountParamTypes(Ref type);
unsigned LLVMGetIntTypeWidth(Ref type);
unsigned LLVMGetPointerAddressSpace(Ref type);
unsigned LLVMGetVectorSize(Ref type);
void LLVMGetParamTypes(Ref type, Ref *params);
int LLVMIsFunctionVarArg(Ref type), LLVMTypeIsSized(Ref type);
unsigned long long LLVMABISizeOfType(Ref layout, Ref type);
unsigned LLVMABIAlignmentOfType(Ref layout, Ref type);

/* Values */
Ref LLVMTypeOf(Ref value);
const char *LLVMGetValueName2(Ref value, size_t *length);
void LLVMSetValueName2(Ref value, const char *name, size_t length);
void LLVMReplaceAllUsesWith(Ref old, Ref value);
Ref LLVMGetFirstUse(Ref value), LLVMGetNextUse(Ref use), LLVMGetUser(Ref use);
int LLVMGetNumOperands(Ref value);
Ref LLVMGetOperand(Ref value, unsigned index);
void LLVMSetOperand(Ref value, unsigned index, Ref operand);
Ref LLVMIsAFunction(Ref value), LLVMIsAConstantExpr(Ref value), LLVMIsAConstantInt(Ref value), LLVMIsAInstruction(Ref value);
Ref LLVMConstInt(Ref type, unsigned long long value, int signExtend);
Ref LLVMConstNull(Ref type);
Ref LLVMConstReal(Ref type, double value);
Ref LLVMGetUndef(Ref type);
int LLVMIsUndef(Ref value);
int LLVMIsPoison(Ref value);
Ref LLVMConstIntToPtr(Ref value, Ref type);
unsigned long long LLVMConstIntGetZExtValue(Ref value);
Ref LLVMIsAConstantArray(Ref value), LLVMIsAConstantStruct(Ref value), LLVMIsAConstantVector(Ref value);
Ref LLVMConstArray2(Ref element, Ref *elements, uint64_t count);
Ref LLVMConstNamedStruct(Ref type, Ref *members, unsigned count);
Ref LLVMConstVector(Ref *lanes, unsigned count);

/* Addresses among constants */
Ref LLVMIsAGlobalObject(Ref value);
int LLVMGetConstOpcode(Ref constant);
Ref LLVMGetGEPSourceElementType(Ref constant), LLVMGetAllocatedType(Ref alloca);
long long LLVMConstIntGetSExtValue(Ref value);
unsigned long long LLVMOffsetOfElement(Ref layout, Ref type, unsigned index);

/* Constants */
Ref LLVMGetAggregateElement(Ref constant, unsigned index), LLVMIsAGlobalVariable(Ref value);
int LLVMIsNull(Ref value);
Ref LLVMConstPointerCast(Ref constant, Ref type);
Ref LLVMConstStringInContext2(Ref context, const char *text, size_t length, int withoutZero);
int LLVMIsGlobalConstant(Ref variable);
unsigned LLVMGetAlignment(Ref value);
Ref LLVMIsAMDNode(Ref value), LLVMIsATerminatorInst(Ref value), LLVMGetSuccessor(Ref terminator, unsigned index);
Ref LLVMGetIncomingBlock(Ref phi, unsigned i), LLVMGetBasicBlockTerminator(Ref block);
unsigned LLVMGetNumSuccessors(Ref terminator);
int LLVMGetVisibility(Ref global);
Ref LLVMConstGEP2(Ref type, Ref pointer, Ref *indexes, unsigned count);
Ref LLVMConstStructInContext(Ref context, Ref *members, unsigned count, int packed);
void LLVMSetGlobalConstant(Ref variable, int isConstant);

/* Bitcode */
Ref LLVMCreateMemoryBufferWithMemoryRangeCopy(const char *bytes, size_t size, const char *name);
int LLVMParseBitcodeInContext2(Ref context, Ref buffer, Ref *module);

/* Functions and variables */
int LLVMIsDeclaration(Ref global), LLVMGetLinkage(Ref global);
void LLVMSetLinkage(Ref global, int linkage);
void LLVMSetVisibility(Ref global, int visibility);
void LLVMSetComdat(Ref global, Ref comdat);
Ref LLVMGlobalGetValueType(Ref global), LLVMGetInitializer(Ref variable), LLVMAliasGetAliasee(Ref alias);
void LLVMSetInitializer(Ref variable, Ref value), LLVMDeleteGlobal(Ref variable), LLVMDeleteFunction(Ref function);
unsigned LLVMGetIntrinsicID(Ref function), LLVMCountParams(Ref function);
Ref LLVMGetParam(Ref function, unsigned index);
unsigned LLVMGetFunctionCallConv(Ref function), LLVMGetInstructionCallConv(Ref call);
void LLVMSetFunctionCallConv(Ref function, unsigned convention), LLVMSetInstructionCallConv(Ref call, unsigned convention);
void LLVMSetAlignment(Ref value, unsigned bytes), LLVMSetVolatile(Ref access, int isVolatile);

/* Attributes */
unsigned LLVMGetEnumAttributeKindForName(const char *name, size_t length);
Ref LLVMGetEnumAttributeAtIndex(Ref function, unsigned index, unsigned kind);
void LLVMRemoveEnumAttributeAtIndex(Ref function, unsigned index, unsigned kind);
void LLVMRemoveCallSiteEnumAttribute(Ref call, unsigned index, unsigned kind);
unsigned LLVMGetAttributeCountAtIndex(Ref function, unsigned index), LLVMGetCallSiteAttributeCount(Ref call, unsigned index);
void LLVMGetAttributesAtIndex(Ref function, unsigned index, Ref *attributes);
void LLVMGetCallSiteAttributes(Ref call, unsigned index, Ref *attributes);
void LLVMAddAttributeAtIndex(Ref function, unsigned index, Ref attribute);
void LLVMAddCallSiteAttribute(Ref call, unsigned index, Ref attribute);

/* Blocks and instructions */
Ref LLVMGetFirstBasicBlock(Ref function), LLVMGetNextBasicBlock(Ref block), LLVMGetBasicBlockParent(Ref block);
Ref LLVMAppendBasicBlockInContext(Ref context, Ref function, const char *name);
void LLVMRemoveBasicBlockFromParent(Ref block), LLVMAppendExistingBasicBlock(Ref function, Ref block);
Ref LLVMGetFirstInstruction(Ref block), LLVMGetNextInstruction(Ref instruction), LLVMGetInstructionParent(Ref instruction);
int LLVMGetInstructionOpcode(Ref instruction), LLVMGetICmpPredicate(Ref comparison), LLVMGetMaskValue(Ref shuffle, unsigned lane);
void LLVMInstructionEraseFromParent(Ref instruction);
Ref LLVMGetCalledValue(Ref call), LLVMGetCalledFunctionType(Ref call);
unsigned LLVMGetNumArgOperands(Ref call), LLVMGetNumIndices(Ref instruction);
const unsigned *LLVMGetIndices(Ref instruction);

/* Atomics */
int LLVMGetOrdering(Ref access);
void LLVMSetOrdering(Ref access, int ordering);
Ref LLVMBuildFence(Ref builder, int ordering, int singleThread, const char *name);

/* Source lines */
Ref LLVMInstructionGetDebugLoc(Ref instruction), LLVMGetSubprogram(Ref function);
void LLVMSetSubprogram(Ref function, Ref subprogram);
unsigned LLVMDILocationGetLine(Ref location), LLVMDILocationGetColumn(Ref location);
Ref LLVMDILocationGetScope(Ref location), LLVMDILocationGetInlinedAt(Ref location), LLVMDIScopeGetFile(Ref scope);
const char *LLVMDIFileGetDirectory(Ref file, unsigned *length), *LLVMDIFileGetFilename(Ref file, unsigned *length);

/* Variables' debug records, and other metadata */
Ref LLVMGetFirstDbgRecord(Ref instruction), LLVMGetNextDbgRecord(Ref record);
int LLVMDbgRecordGetKind(Ref record);
Ref LLVMDbgVariableRecordGetValue(Ref record, unsigned index), LLVMDbgVariableRecordGetVariable(Ref record);
void LLVMContextSetDiscardValueNames(Ref context, int discard);
Ref LLVMMetadataAsValue(Ref context, Ref metadata);
Ref LLVMValueAsMetadata(Ref value);
Ref LLVMMDNodeInContext2(Ref context, Ref *operands, size_t count);
const char *LLVMGetMDString(Ref value, unsigned *length);
unsigned LLVMGetMDKindIDInContext(Ref context, const char *name, unsigned length);
Ref LLVMGetMetadata(Ref instruction, unsigned kind);
void LLVMSetMetadata(Ref instruction, unsigned kind, Ref node);
Ref LLVMGlobalCopyAllMetadata(Ref global, size_t *count), LLVMValueMetadataEntriesGetMetadata(Ref entries, unsigned index);
unsigned LLVMValueMetadataEntriesGetKind(Ref entries, unsigned index);
void LLVMDisposeValueMetadataEntries(Ref entries);
uint16_t LLVMGetDINodeTag(Ref node);
const char *LLVMDITypeGetName(Ref type, size_t *length);

/* Building */
Ref LLVMCreateBuilderInContext(Ref context);
void LLVMDisposeBuilder(Ref builder);
void LLVMPositionBuilderBefore(Ref builder, Ref instruction), LLVMPositionBuilderAtEnd(Ref builder, Ref block);
Ref LLVMGetInsertBlock(Ref builder);
void LLVMSetCurrentDebugLocation2(Ref builder, Ref location);
Ref LLVMBuildCall2(Ref builder, Ref type, Ref callee, Ref *args, unsigned count, const char *name);
Ref LLVMBuildRet(Ref builder, Ref value), LLVMBuildRetVoid(Ref builder);
Ref LLVMBuildAlloca(Ref builder, Ref type, const char *name);
Ref LLVMBuildIntCast2(Ref builder, Ref value, Ref type, int isSigned, const char *name);
Ref LLVMBuildLoad2(Ref builder, Ref type, Ref pointer, const char *name), LLVMBuildStore(Ref builder, Ref value, Ref pointer);
Ref LLVMBuildGEP2(Ref builder, Ref type, Ref pointer, Ref *indexes, unsigned count, const char *name);
Ref LLVMBuildCast(Ref builder, int opcode, Ref value, Ref type, const char *name);
Ref LLVMBuildPointerCast(Ref builder, Ref value, Ref type, const char *name);
Ref LLVMBuildBinOp(Ref builder, int opcode, Ref left, Ref right, const char *name);
Ref LLVMBuildICmp(Ref builder, int predicate, Ref left, Ref right, const char *name);
Ref LLVMBuildFCmp(Ref builder, int predicate, Ref left, Ref right, const char *name);
Ref LLVMBuildSelect(Ref builder, Ref condition, Ref then, Ref otherwise, const char *name);
Ref LLVMBuildExtractElement(Ref builder, Ref vector, Ref index, const char *name);
Ref LLVMBuildInsertElement(Ref builder, Ref vector, Ref element, Ref index, const char *name);
Ref LLVMBuildInsertValue(Ref builder, Ref aggregate, Ref member, unsigned index, const char *name);

#endif
