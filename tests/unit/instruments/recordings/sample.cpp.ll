; ModuleID = 'sample.cpp'
source_filename = "sample.cpp"
target datalayout = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32:64-S128"
target triple = "x86_64-unknown-linux-gnu"

$_Z5twiceIiET_S0_ = comdat any

; Function Attrs: mustprogress uwtable
define dso_local noundef i32 @_Z7guardedi(i32 noundef %0) #0 personality ptr @__gxx_personality_v0 !dbg !8 {
  %2 = alloca i32, align 4
  %3 = alloca i32, align 4
  %4 = alloca ptr, align 8
  %5 = alloca i32, align 4
  store i32 %0, ptr %3, align 4, !tbaa !14
    #dbg_declare(ptr %3, !13, !DIExpression(), !18)
  %6 = load i32, ptr %3, align 4, !dbg !19, !tbaa !14
  %7 = invoke noundef i32 @_ZL6helperi(i32 noundef %6)
          to label %8 unwind label %13, !dbg !21

8:                                                ; preds = %1
  %9 = invoke noundef i32 @_Z5twiceIiET_S0_(i32 noundef %7)
          to label %10 unwind label %13, !dbg !22

10:                                               ; preds = %8
  %11 = invoke noundef i32 @_Z9may_throwi(i32 noundef %9)
          to label %12 unwind label %13, !dbg !23

12:                                               ; preds = %10
  store i32 %11, ptr %2, align 4, !dbg !24
  br label %21, !dbg !24

13:                                               ; preds = %10, %8, %1
  %14 = landingpad { ptr, i32 }
          catch ptr null, !dbg !25
  %15 = extractvalue { ptr, i32 } %14, 0, !dbg !25
  store ptr %15, ptr %4, align 8, !dbg !25
  %16 = extractvalue { ptr, i32 } %14, 1, !dbg !25
  store i32 %16, ptr %5, align 4, !dbg !25
  br label %17, !dbg !25

17:                                               ; preds = %13
  %18 = load ptr, ptr %4, align 8, !dbg !26
  %19 = call ptr @__cxa_begin_catch(ptr %18) #3, !dbg !26
  store i32 0, ptr %2, align 4, !dbg !27
  call void @__cxa_end_catch(), !dbg !29
  br label %21

20:                                               ; No predecessors!
  unreachable, !dbg !29

21:                                               ; preds = %17, %12
  %22 = load i32, ptr %2, align 4, !dbg !30
  ret i32 %22, !dbg !30
}

declare !dbg !31 noundef i32 @_Z9may_throwi(i32 noundef) #1

; Function Attrs: mustprogress nounwind uwtable
define linkonce_odr dso_local noundef i32 @_Z5twiceIiET_S0_(i32 noundef %0) #2 comdat !dbg !32 {
  %2 = alloca i32, align 4
  store i32 %0, ptr %2, align 4, !tbaa !14
    #dbg_declare(ptr %2, !35, !DIExpression(), !38)
  %3 = load i32, ptr %2, align 4, !dbg !39, !tbaa !14
  %4 = load i32, ptr %2, align 4, !dbg !40, !tbaa !14
  %5 = add nsw i32 %3, %4, !dbg !41
  ret i32 %5, !dbg !42
}

; Function Attrs: mustprogress nounwind uwtable
define internal noundef i32 @_ZL6helperi(i32 noundef %0) #2 !dbg !43 {
  %2 = alloca i32, align 4
  store i32 %0, ptr %2, align 4, !tbaa !14
    #dbg_declare(ptr %2, !45, !DIExpression(), !46)
  %3 = load i32, ptr %2, align 4, !dbg !47, !tbaa !14
  ret i32 %3, !dbg !48
}

declare i32 @__gxx_personality_v0(...)

declare ptr @__cxa_begin_catch(ptr)

declare void @__cxa_end_catch()

attributes #0 = { mustprogress uwtable "min-legal-vector-width"="0" "no-trapping-math"="true" "stack-protector-buffer-size"="8" "target-cpu"="x86-64" "target-features"="+cmov,+cx8,+fxsr,+mmx,+sse,+sse2,+x87" "tune-cpu"="generic" }
attributes #1 = { "no-trapping-math"="true" "stack-protector-buffer-size"="8" "target-cpu"="x86-64" "target-features"="+cmov,+cx8,+fxsr,+mmx,+sse,+sse2,+x87" "tune-cpu"="generic" }
attributes #2 = { mustprogress nounwind uwtable "min-legal-vector-width"="0" "no-trapping-math"="true" "stack-protector-buffer-size"="8" "target-cpu"="x86-64" "target-features"="+cmov,+cx8,+fxsr,+mmx,+sse,+sse2,+x87" "tune-cpu"="generic" }
attributes #3 = { nounwind }

!llvm.dbg.cu = !{!0}
!llvm.module.flags = !{!2, !3, !4, !5, !6, !7}

!0 = distinct !DICompileUnit(language: DW_LANG_C_plus_plus_14, file: !1, isOptimized: true, runtimeVersion: 0, emissionKind: FullDebug, splitDebugInlining: false, nameTableKind: None)
!1 = !DIFile(filename: "sample.cpp", directory: "/project")
!2 = !{i32 7, !"Dwarf Version", i32 4}
!3 = !{i32 2, !"Debug Info Version", i32 3}
!4 = !{i32 1, !"wchar_size", i32 4}
!5 = !{i32 8, !"PIC Level", i32 2}
!6 = !{i32 7, !"PIE Level", i32 2}
!7 = !{i32 7, !"uwtable", i32 2}
!8 = distinct !DISubprogram(name: "guarded", linkageName: "_Z7guardedi", scope: !1, file: !1, line: 7, type: !9, scopeLine: 7, flags: DIFlagPrototyped | DIFlagAllCallsDescribed, spFlags: DISPFlagDefinition | DISPFlagOptimized, unit: !0, retainedNodes: !12)
!9 = !DISubroutineType(types: !10)
!10 = !{!11, !11}
!11 = !DIBasicType(name: "int", size: 32, encoding: DW_ATE_signed)
!12 = !{!13}
!13 = !DILocalVariable(name: "value", arg: 1, scope: !8, file: !1, line: 7, type: !11)
!14 = !{!15, !15, i64 0}
!15 = !{!"int", !16, i64 0}
!16 = !{!"omnipotent char", !17, i64 0}
!17 = !{!"Simple C++ TBAA"}
!18 = !DILocation(line: 7, column: 17, scope: !8)
!19 = !DILocation(line: 9, column: 39, scope: !20)
!20 = distinct !DILexicalBlock(scope: !8, file: !1, line: 8, column: 9)
!21 = !DILocation(line: 9, column: 32, scope: !20)
!22 = !DILocation(line: 9, column: 26, scope: !20)
!23 = !DILocation(line: 9, column: 16, scope: !20)
!24 = !DILocation(line: 9, column: 9, scope: !20)
!25 = !DILocation(line: 13, column: 1, scope: !20)
!26 = !DILocation(line: 10, column: 5, scope: !20)
!27 = !DILocation(line: 11, column: 9, scope: !28)
!28 = distinct !DILexicalBlock(scope: !8, file: !1, line: 10, column: 19)
!29 = !DILocation(line: 12, column: 5, scope: !28)
!30 = !DILocation(line: 13, column: 1, scope: !8)
!31 = !DISubprogram(name: "may_throw", linkageName: "_Z9may_throwi", scope: !1, file: !1, line: 5, type: !9, flags: DIFlagPrototyped, spFlags: DISPFlagOptimized)
!32 = distinct !DISubprogram(name: "twice<int>", linkageName: "_Z5twiceIiET_S0_", scope: !33, file: !33, line: 1, type: !9, scopeLine: 1, flags: DIFlagPrototyped | DIFlagAllCallsDescribed, spFlags: DISPFlagDefinition | DISPFlagOptimized, unit: !0, templateParams: !36, retainedNodes: !34)
!33 = !DIFile(filename: "/usr/include/library.h", directory: "")
!34 = !{!35}
!35 = !DILocalVariable(name: "value", arg: 1, scope: !32, file: !33, line: 1, type: !11)
!36 = !{!37}
!37 = !DITemplateTypeParameter(name: "T", type: !11)
!38 = !DILocation(line: 1, column: 33, scope: !32)
!39 = !DILocation(line: 1, column: 49, scope: !32)
!40 = !DILocation(line: 1, column: 57, scope: !32)
!41 = !DILocation(line: 1, column: 55, scope: !32)
!42 = !DILocation(line: 1, column: 42, scope: !32)
!43 = distinct !DISubprogram(name: "helper", linkageName: "_ZL6helperi", scope: !33, file: !33, line: 2, type: !9, scopeLine: 2, flags: DIFlagPrototyped | DIFlagAllCallsDescribed, spFlags: DISPFlagLocalToUnit | DISPFlagDefinition | DISPFlagOptimized, unit: !0, retainedNodes: !44)
!44 = !{!45}
!45 = !DILocalVariable(name: "value", arg: 1, scope: !43, file: !33, line: 2, type: !11)
!46 = !DILocation(line: 2, column: 23, scope: !43)
!47 = !DILocation(line: 2, column: 39, scope: !43)
!48 = !DILocation(line: 2, column: 32, scope: !43)
