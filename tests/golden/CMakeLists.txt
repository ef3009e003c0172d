# Each .ir or .mir file below here is one test; run.sh says how.
file(GLOB_RECURSE files CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.ir *.mir)
foreach(file IN LISTS files)
    string(REGEX REPLACE "\\.m?ir$" "" name ${file})
    add_test(NAME golden/${name}
             COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/run.sh ${CMAKE_CURRENT_SOURCE_DIR}/${file}
                     ${CMAKE_CURRENT_BINARY_DIR}/${name} $<TARGET_FILE_DIR:amdcc>:${LLVM_TOOLS})
endforeach()
