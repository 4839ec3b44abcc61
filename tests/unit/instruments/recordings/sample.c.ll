; ModuleID = 'sample.c'
source_filename = "sample.c"
target datalayout = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32:64-S128"
target triple = "x86_64-unknown-linux-gnu"

%struct.point = type { i32, i32 }

@calls = dso_local global i64 0, align 8, !dbg !0
@.str = private unnamed_addr constant [11 x i8] c"%s has %u\0A\00", align 1, !dbg !5

; Function Attrs: nounwind uwtable
define dso_local i64 @add(i64 noundef %0, i32 noundef %1) #0 !dbg !19 {
  %3 = alloca i64, align 8
  %4 = alloca i32, align 4
  store i64 %0, ptr %3, align 8, !tbaa !27
    #dbg_declare(ptr %3, !25, !DIExpression(), !31)
  store i32 %1, ptr %4, align 4, !tbaa !32
    #dbg_declare(ptr %4, !26, !DIExpression(), !34)
  %5 = load i64, ptr @calls, align 8, !dbg !35, !tbaa !27
  %6 = add i64 %5, 1, !dbg !35
  store i64 %6, ptr @calls, align 8, !dbg !35, !tbaa !27
  %7 = load i64, ptr %3, align 8, !dbg !36, !tbaa !27
  %8 = load i32, ptr %4, align 4, !dbg !37, !tbaa !32
  %9 = sext i32 %8 to i64, !dbg !37
  %10 = add nsw i64 %7, %9, !dbg !38
  ret i64 %10, !dbg !39
}

; Function Attrs: nounwind uwtable
define dso_local i32 @is_inside(ptr noundef %0) #0 !dbg !40 {
  %2 = alloca i32, align 4
  %3 = alloca ptr, align 8
  store ptr %0, ptr %3, align 8, !tbaa !51
    #dbg_declare(ptr %3, !50, !DIExpression(), !53)
  %4 = load ptr, ptr %3, align 8, !dbg !54, !tbaa !51
  %5 = getelementptr inbounds %struct.point, ptr %4, i32 0, i32 0, !dbg !56
  %6 = load i32, ptr %5, align 4, !dbg !56, !tbaa !57
  %7 = icmp slt i32 %6, 0, !dbg !59
  br i1 %7, label %8, label %9, !dbg !60

8:                                                ; preds = %1
  store i32 0, ptr %2, align 4, !dbg !61
  br label %22, !dbg !61

9:                                                ; preds = %1
  %10 = load ptr, ptr %3, align 8, !dbg !62, !tbaa !51
  %11 = getelementptr inbounds %struct.point, ptr %10, i32 0, i32 0, !dbg !63
  %12 = load i32, ptr %11, align 4, !dbg !63, !tbaa !57
  %13 = icmp slt i32 %12, 10, !dbg !64
  br i1 %13, label %14, label %19, !dbg !65

14:                                               ; preds = %9
  %15 = load ptr, ptr %3, align 8, !dbg !66, !tbaa !51
  %16 = getelementptr inbounds %struct.point, ptr %15, i32 0, i32 1, !dbg !67
  %17 = load i32, ptr %16, align 4, !dbg !67, !tbaa !68
  %18 = icmp slt i32 %17, 10, !dbg !69
  br label %19

19:                                               ; preds = %14, %9
  %20 = phi i1 [ false, %9 ], [ %18, %14 ], !dbg !70
  %21 = zext i1 %20 to i32, !dbg !65
  store i32 %21, ptr %2, align 4, !dbg !71
  br label %22, !dbg !71

22:                                               ; preds = %19, %8
  %23 = load i32, ptr %2, align 4, !dbg !72
  ret i32 %23, !dbg !72
}

; Function Attrs: nounwind uwtable
define dso_local i32 @read_word(ptr noundef %0) #0 !dbg !73 {
  %2 = alloca ptr, align 8
  %3 = alloca i32, align 4
  store ptr %0, ptr %2, align 8, !tbaa !51
    #dbg_declare(ptr %2, !80, !DIExpression(), !82)
    #dbg_declare(ptr %3, !81, !DIExpression(), !83)
  %4 = load ptr, ptr %2, align 8, !dbg !84, !tbaa !51
  call void @llvm.memcpy.p0.p0.i64(ptr align 4 %3, ptr align 1 %4, i64 4, i1 false), !dbg !85
  %5 = load ptr, ptr %2, align 8, !dbg !86, !tbaa !51
  %6 = load i32, ptr %3, align 4, !dbg !87, !tbaa !32
  %7 = call i32 (ptr, ...) @printf(ptr noundef @.str, ptr noundef %5, i32 noundef %6), !dbg !88
  %8 = load i32, ptr %3, align 4, !dbg !89, !tbaa !32
  ret i32 %8, !dbg !90
}

; Function Attrs: nocallback nofree nounwind willreturn memory(argmem: readwrite)
declare void @llvm.memcpy.p0.p0.i64(ptr noalias nocapture writeonly, ptr noalias nocapture readonly, i64, i1 immarg) #1

declare !dbg !91 i32 @printf(ptr noundef, ...) #2

; Function Attrs: nounwind uwtable
define dso_local i32 @is_zero(double noundef %0, double noundef %1, double noundef %2) #0 !dbg !94 {
  %4 = alloca double, align 8
  %5 = alloca double, align 8
  %6 = alloca double, align 8
  %7 = alloca double, align 8
  store double %0, ptr %4, align 8, !tbaa !103
    #dbg_declare(ptr %4, !99, !DIExpression(), !105)
  store double %1, ptr %5, align 8, !tbaa !103
    #dbg_declare(ptr %5, !100, !DIExpression(), !106)
  store double %2, ptr %6, align 8, !tbaa !103
    #dbg_declare(ptr %6, !101, !DIExpression(), !107)
    #dbg_declare(ptr %7, !102, !DIExpression(), !108)
  %8 = load double, ptr %4, align 8, !dbg !109, !tbaa !103
  %9 = load double, ptr %5, align 8, !dbg !110, !tbaa !103
  %10 = fmul double %8, %9, !dbg !111
  store double %10, ptr %7, align 8, !dbg !108, !tbaa !103
  %11 = load double, ptr %7, align 8, !dbg !112, !tbaa !103
  %12 = load double, ptr %6, align 8, !dbg !113, !tbaa !103
  %13 = fsub double %11, %12, !dbg !114
  %14 = fcmp oeq double %13, 0.000000e+00, !dbg !115
  %15 = zext i1 %14 to i32, !dbg !115
  ret i32 %15, !dbg !116
}

; Function Attrs: nounwind uwtable
define dso_local i32 @main() #0 !dbg !117 {
  %1 = alloca i32, align 4
  store i32 0, ptr %1, align 4
  call void asm sideeffect "", "~{dirflag},~{fpsr},~{flags}"() #3, !dbg !120, !srcloc !121
  ret i32 3, !dbg !122
}

attributes #0 = { nounwind uwtable "min-legal-vector-width"="0" "no-trapping-math"="true" "stack-protector-buffer-size"="8" "target-cpu"="x86-64" "target-features"="+cmov,+cx8,+fxsr,+mmx,+sse,+sse2,+x87" "tune-cpu"="generic" }
attributes #1 = { nocallback nofree nounwind willreturn memory(argmem: readwrite) }
attributes #2 = { "no-trapping-math"="true" "stack-protector-buffer-size"="8" "target-cpu"="x86-64" "target-features"="+cmov,+cx8,+fxsr,+mmx,+sse,+sse2,+x87" "tune-cpu"="generic" }
attributes #3 = { nounwind }

!llvm.dbg.cu = !{!2}
!llvm.module.flags = !{!13, !14, !15, !16, !17, !18}

!0 = !DIGlobalVariableExpression(var: !1, expr: !DIExpression())
!1 = distinct !DIGlobalVariable(name: "calls", scope: !2, file: !3, line: 6, type: !11, isLocal: false, isDefinition: true)
!2 = distinct !DICompileUnit(language: DW_LANG_C11, file: !3, isOptimized: true, runtimeVersion: 0, emissionKind: FullDebug, globals: !4, splitDebugInlining: false, nameTableKind: None)
!3 = !DIFile(filename: "sample.c", directory: "/project")
!4 = !{!5, !0}
!5 = !DIGlobalVariableExpression(var: !6, expr: !DIExpression())
!6 = distinct !DIGlobalVariable(scope: null, file: !3, line: 22, type: !7, isLocal: true, isDefinition: true)
!7 = !DICompositeType(tag: DW_TAG_array_type, baseType: !8, size: 88, elements: !9)
!8 = !DIBasicType(name: "char", size: 8, encoding: DW_ATE_signed_char)
!9 = !{!10}
!10 = !DISubrange(count: 11)
!11 = !DIDerivedType(tag: DW_TAG_typedef, name: "size_t", file: !3, line: 1, baseType: !12)
!12 = !DIBasicType(name: "unsigned long", size: 64, encoding: DW_ATE_unsigned)
!13 = !{i32 7, !"Dwarf Version", i32 4}
!14 = !{i32 2, !"Debug Info Version", i32 3}
!15 = !{i32 1, !"wchar_size", i32 4}
!16 = !{i32 8, !"PIC Level", i32 2}
!17 = !{i32 7, !"PIE Level", i32 2}
!18 = !{i32 7, !"uwtable", i32 2}
!19 = distinct !DISubprogram(name: "add", scope: !3, file: !3, line: 8, type: !20, scopeLine: 8, flags: DIFlagPrototyped | DIFlagAllCallsDescribed, spFlags: DISPFlagDefinition | DISPFlagOptimized, unit: !2, retainedNodes: !24)
!20 = !DISubroutineType(types: !21)
!21 = !{!22, !22, !23}
!22 = !DIBasicType(name: "long", size: 64, encoding: DW_ATE_signed)
!23 = !DIBasicType(name: "int", size: 32, encoding: DW_ATE_signed)
!24 = !{!25, !26}
!25 = !DILocalVariable(name: "total", arg: 1, scope: !19, file: !3, line: 8, type: !22)
!26 = !DILocalVariable(name: "more", arg: 2, scope: !19, file: !3, line: 8, type: !23)
!27 = !{!28, !28, i64 0}
!28 = !{!"long", !29, i64 0}
!29 = !{!"omnipotent char", !30, i64 0}
!30 = !{!"Simple C/C++ TBAA"}
!31 = !DILocation(line: 8, column: 15, scope: !19)
!32 = !{!33, !33, i64 0}
!33 = !{!"int", !29, i64 0}
!34 = !DILocation(line: 8, column: 26, scope: !19)
!35 = !DILocation(line: 9, column: 10, scope: !19)
!36 = !DILocation(line: 10, column: 12, scope: !19)
!37 = !DILocation(line: 10, column: 20, scope: !19)
!38 = !DILocation(line: 10, column: 18, scope: !19)
!39 = !DILocation(line: 10, column: 5, scope: !19)
!40 = distinct !DISubprogram(name: "is_inside", scope: !3, file: !3, line: 13, type: !41, scopeLine: 13, flags: DIFlagPrototyped | DIFlagAllCallsDescribed, spFlags: DISPFlagDefinition | DISPFlagOptimized, unit: !2, retainedNodes: !49)
!41 = !DISubroutineType(types: !42)
!42 = !{!23, !43}
!43 = !DIDerivedType(tag: DW_TAG_pointer_type, baseType: !44, size: 64)
!44 = !DIDerivedType(tag: DW_TAG_const_type, baseType: !45)
!45 = distinct !DICompositeType(tag: DW_TAG_structure_type, name: "point", file: !3, line: 5, size: 64, elements: !46)
!46 = !{!47, !48}
!47 = !DIDerivedType(tag: DW_TAG_member, name: "x", scope: !45, file: !3, line: 5, baseType: !23, size: 32)
!48 = !DIDerivedType(tag: DW_TAG_member, name: "y", scope: !45, file: !3, line: 5, baseType: !23, size: 32, offset: 32)
!49 = !{!50}
!50 = !DILocalVariable(name: "point", arg: 1, scope: !40, file: !3, line: 13, type: !43)
!51 = !{!52, !52, i64 0}
!52 = !{!"any pointer", !29, i64 0}
!53 = !DILocation(line: 13, column: 35, scope: !40)
!54 = !DILocation(line: 14, column: 9, scope: !55)
!55 = distinct !DILexicalBlock(scope: !40, file: !3, line: 14, column: 9)
!56 = !DILocation(line: 14, column: 16, scope: !55)
!57 = !{!58, !33, i64 0}
!58 = !{!"point", !33, i64 0, !33, i64 4}
!59 = !DILocation(line: 14, column: 18, scope: !55)
!60 = !DILocation(line: 14, column: 9, scope: !40)
!61 = !DILocation(line: 15, column: 9, scope: !55)
!62 = !DILocation(line: 16, column: 12, scope: !40)
!63 = !DILocation(line: 16, column: 19, scope: !40)
!64 = !DILocation(line: 16, column: 21, scope: !40)
!65 = !DILocation(line: 16, column: 26, scope: !40)
!66 = !DILocation(line: 16, column: 29, scope: !40)
!67 = !DILocation(line: 16, column: 36, scope: !40)
!68 = !{!58, !33, i64 4}
!69 = !DILocation(line: 16, column: 38, scope: !40)
!70 = !DILocation(line: 0, scope: !40)
!71 = !DILocation(line: 16, column: 5, scope: !40)
!72 = !DILocation(line: 17, column: 1, scope: !40)
!73 = distinct !DISubprogram(name: "read_word", scope: !3, file: !3, line: 19, type: !74, scopeLine: 19, flags: DIFlagPrototyped | DIFlagAllCallsDescribed, spFlags: DISPFlagDefinition | DISPFlagOptimized, unit: !2, retainedNodes: !79)
!74 = !DISubroutineType(types: !75)
!75 = !{!76, !77}
!76 = !DIBasicType(name: "unsigned int", size: 32, encoding: DW_ATE_unsigned)
!77 = !DIDerivedType(tag: DW_TAG_pointer_type, baseType: !78, size: 64)
!78 = !DIDerivedType(tag: DW_TAG_const_type, baseType: !8)
!79 = !{!80, !81}
!80 = !DILocalVariable(name: "bytes", arg: 1, scope: !73, file: !3, line: 19, type: !77)
!81 = !DILocalVariable(name: "word", scope: !73, file: !3, line: 20, type: !76)
!82 = !DILocation(line: 19, column: 32, scope: !73)
!83 = !DILocation(line: 20, column: 14, scope: !73)
!84 = !DILocation(line: 21, column: 19, scope: !73)
!85 = !DILocation(line: 21, column: 5, scope: !73)
!86 = !DILocation(line: 22, column: 27, scope: !73)
!87 = !DILocation(line: 22, column: 34, scope: !73)
!88 = !DILocation(line: 22, column: 5, scope: !73)
!89 = !DILocation(line: 23, column: 12, scope: !73)
!90 = !DILocation(line: 23, column: 5, scope: !73)
!91 = !DISubprogram(name: "printf", scope: !3, file: !3, line: 2, type: !92, flags: DIFlagPrototyped, spFlags: DISPFlagOptimized)
!92 = !DISubroutineType(types: !93)
!93 = !{!23, !77, null}
!94 = distinct !DISubprogram(name: "is_zero", scope: !3, file: !3, line: 26, type: !95, scopeLine: 26, flags: DIFlagPrototyped | DIFlagAllCallsDescribed, spFlags: DISPFlagDefinition | DISPFlagOptimized, unit: !2, retainedNodes: !98)
!95 = !DISubroutineType(types: !96)
!96 = !{!23, !97, !97, !97}
!97 = !DIBasicType(name: "double", size: 64, encoding: DW_ATE_float)
!98 = !{!99, !100, !101, !102}
!99 = !DILocalVariable(name: "a", arg: 1, scope: !94, file: !3, line: 26, type: !97)
!100 = !DILocalVariable(name: "b", arg: 2, scope: !94, file: !3, line: 26, type: !97)
!101 = !DILocalVariable(name: "c", arg: 3, scope: !94, file: !3, line: 26, type: !97)
!102 = !DILocalVariable(name: "product", scope: !94, file: !3, line: 27, type: !97)
!103 = !{!104, !104, i64 0}
!104 = !{!"double", !29, i64 0}
!105 = !DILocation(line: 26, column: 20, scope: !94)
!106 = !DILocation(line: 26, column: 30, scope: !94)
!107 = !DILocation(line: 26, column: 40, scope: !94)
!108 = !DILocation(line: 27, column: 12, scope: !94)
!109 = !DILocation(line: 27, column: 22, scope: !94)
!110 = !DILocation(line: 27, column: 26, scope: !94)
!111 = !DILocation(line: 27, column: 24, scope: !94)
!112 = !DILocation(line: 28, column: 12, scope: !94)
!113 = !DILocation(line: 28, column: 22, scope: !94)
!114 = !DILocation(line: 28, column: 20, scope: !94)
!115 = !DILocation(line: 28, column: 24, scope: !94)
!116 = !DILocation(line: 28, column: 5, scope: !94)
!117 = distinct !DISubprogram(name: "main", scope: !3, file: !3, line: 31, type: !118, scopeLine: 31, flags: DIFlagPrototyped | DIFlagAllCallsDescribed, spFlags: DISPFlagDefinition | DISPFlagOptimized, unit: !2)
!118 = !DISubroutineType(types: !119)
!119 = !{!23}
!120 = !DILocation(line: 32, column: 5, scope: !117)
!121 = !{i64 645}
!122 = !DILocation(line: 33, column: 5, scope: !117)
